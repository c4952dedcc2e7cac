//! The constants that were found by search. `benches/tuning.py` searches for them, and measures what
//! each is worth, on a build with the `search` feature. In any other build they are plain constants.

/// A struct of floats, each written once with its meaning and its value, and its one instance.
macro_rules! constants {
    ($(#[$about:meta])* $name:ident: $type:ident {
        $($(#[$meaning:meta])+ $field:ident: $value:expr,)+
    }) => {
        $(#[$about])*
        pub struct $type {
            $($(#[$meaning])+ pub $field: f64,)+
        }

        #[cfg(not(feature = "search"))]
        pub const $name: $type = $type { $($field: $value,)+ };

        /// An environment variable such as `NAME.field` replaces that value.
        #[cfg(feature = "search")]
        pub static $name: $crate::constants::Settable<$type> = $crate::constants::Settable(std::sync::LazyLock::new(|| $type {
            $($field: std::env::var(concat!(stringify!($name), ".", stringify!($field)))
                .map_or($value, |text| text.parse().expect("a constant is a number")),)+
        }));
    };
}
pub(crate) use constants;

#[cfg(feature = "search")]
pub struct Settable<T>(pub std::sync::LazyLock<T>);

#[cfg(feature = "search")]
impl<T> std::ops::Deref for Settable<T> {
    type Target = T;

    /// Inlined, its branches would make the kernels very slow to compile.
    #[inline(never)]
    fn deref(&self) -> &T {
        &self.0
    }
}
