import os

from hypothesis import settings

os.environ["MPLBACKEND"] = "agg"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
