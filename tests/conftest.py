import os
import signal

from hypothesis import settings

os.environ["MPLBACKEND"] = "agg"
# A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would then hang.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
