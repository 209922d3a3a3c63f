//! Tables in which every key may be left out.

/// Declares a struct with an `Option` of each type. Serde leaves out what is `None`, and refuses unknown keys.
macro_rules! optional_fields {
    ($(#[$outer:meta])* $visibility:vis struct $table:ident { $($(#[$inner:meta])* $name:ident: $type:ty,)* }) => {
        $(#[$outer])*
        #[derive(Default, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        $visibility struct $table {
            $($(#[$inner])* #[serde(skip_serializing_if = "Option::is_none")] pub(crate) $name: Option<$type>,)*
        }
    };
}

pub(crate) use optional_fields;
