//! Turns the list of settings into the types and methods that need each of them.

use crate::Result;
use crate::error::ensure;
use std::fmt::Debug;
use std::ops::{Bound, RangeBounds};

/// Defines `Settings`, `Recipe`, and the macro `trainer_methods`. Each entry has:
///
/// - a doc comment, which is also the command's help;
/// - `#[arg(…)]`, its option on the command line, or `#[arg(skip)]` if the command reads it in a way of its own;
/// - `name: Type = default`, where the default applies unless `train/plan/defaults.rs` finds one that suits the data;
/// - optionally `in RANGE`, the values that are allowed;
/// - optionally `recorded as field: Type`, if its field in `Recipe` has another name or type;
/// - optionally `set by method`, if that method of `Trainer` is written by hand.
macro_rules! declare_settings {
    ($(
        $(#[doc = $doc:literal])*
        #[arg($($option:tt)*)]
        $name:ident: $kind:ty = $default:expr
        $(, in $range:expr)? $(, recorded as $field:ident: $recorded:ty)? $(, set by $method:ident)?;
    )*) => {
        /// What has been asked of a training run, as plain data. A setting that is `None` is chosen to suit the data.
        ///
        /// ```
        /// use tangentprop::{Device, Settings, Trainer};
        ///
        /// let settings: Settings = serde_json::from_str(r#"{"hidden": [32], "epochs": 5}"#).unwrap();
        /// assert_eq!(Trainer::new(&Device::cpu()).hidden([32]).epochs(5).settings(), &settings);
        /// ```
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
        #[serde(default, deny_unknown_fields)]
        pub struct Settings {$(
            $(#[doc = $doc])*
            #[cfg_attr(feature = "cli", arg($($option)*))]
            #[serde(skip_serializing_if = "Option::is_none")]
            pub $name: Option<$kind>,
        )*}

        impl Settings {
            /// These settings, with each one that is unset taken from `others`.
            #[must_use]
            pub fn or(self, others: Self) -> Self {
                Self { $($name: self.$name.or(others.$name),)* }
            }

            fn check_ranges(&self) -> Result<()> {
                $($(self.$name.map_or(Ok(()), |value| check_range(stringify!($name), value, $range))?;)?)*
                Ok(())
            }
        }

        declare_recipe! {$([$(#[doc = $doc])*] $name = $default, [$($field: $recorded,)? $name: $kind,])*}

        macro_rules! trainer_methods {
            () => {$($crate::settings::trainer_method! {$($method)? [$(#[doc = $doc])*] $name: $kind})*};
        }
        pub(crate) use trainer_methods;
    };
}

/// Each entry ends with one or two `field: Type`, of which the first counts.
macro_rules! declare_recipe {
    ($([$(#[$doc:meta])*] $name:ident = $default:expr, [$field:ident: $kind:ty, $($unused:tt)*])*) => {
        /// The settings that a run uses, with every default filled in. Models and checkpoints record it.
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        // A file that is older than some setting takes that setting's default.
        #[serde(default = "Recipe::usual")]
        #[non_exhaustive]
        pub struct Recipe {
            $($(#[$doc])* pub $field: $kind,)*
            /// Whether the network is an encoder with an output layer on top.
            pub on_encoder: bool,
            /// Where the unlabelled examples lack a class, the labelled ones get a penalty on their logits with this
            /// weight, in place of `lambda` and `penalize`.
            pub labelled_lambda: Option<f64>,
            /// The rows of the training set, counted from 0, that contradict the rest and are not trained on.
            pub left_out: Vec<usize>,
        }

        impl Recipe {
            /// These settings, with the declared default for each one that is unset.
            pub(crate) fn new(settings: Settings) -> Self {
                Self {
                    $($field: settings.$name.map_or($default, Into::into),)*
                    on_encoder: false,
                    labelled_lambda: None,
                    left_out: Vec::new(),
                }
            }

            fn usual() -> Self {
                Self::new(Settings::default())
            }

            /// The value of each setting in this recipe.
            pub(crate) fn to_settings(&self) -> Settings {
                let recipe = self.clone();
                Settings { $($name: recipe.$field.into(),)* }
            }
        }
    };
}

/// The method of `Trainer` that sets one setting, unless the name of a hand-written one comes first.
macro_rules! trainer_method {
    ([$(#[$doc:meta])*] $name:ident: $kind:ty) => {
        $(#[$doc])*
        pub fn $name(mut self, $name: impl Into<Option<$kind>>) -> Self {
            self.settings.$name = $name.into();
            self
        }
    };
    ($by_hand:ident $($rest:tt)*) => {};
}

pub(crate) use {declare_recipe, declare_settings, trainer_method};

pub(crate) fn check_range<T: PartialOrd + Debug>(
    name: &'static str,
    value: T,
    range: impl RangeBounds<T>,
) -> Result<()> {
    let allowed = || match (range.start_bound(), range.end_bound()) {
        (Bound::Included(least), Bound::Included(most)) => format!("from {least:?} to {most:?}"),
        (Bound::Included(least), Bound::Unbounded) => format!("at least {least:?}"),
        bounds => format!("within {bounds:?}"),
    };
    ensure!(range.contains(&value), Setting(name), "{} must be {}, not {value:?}", name.replace('_', " "), allowed());
    Ok(())
}
