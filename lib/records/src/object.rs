//! The strict objects of typed files. Start at [`object!`](crate::object!).

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::Value;

/// Defines an object of a typed file, with camelCase fields. It refuses unknown ones, and those after `;` may be
/// absent but not null. Absence is kept, because hashes fill in no defaults.
#[macro_export]
macro_rules! object {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$required_meta:meta])* $required:ident: $required_type:ty),*;
        $($(#[$optional_meta:meta])* $optional:ident: $optional_type:ty),* $(,)?
    }) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
        #[schemars(!remote)]
        $(#[$meta])*
        pub struct $name {
            $($(#[$required_meta])* pub $required: $required_type,)*
            $(
                $(#[$optional_meta])*
                #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "forge_records::object::present")]
                #[schemars(transform = $crate::object::refuse_null)]
                pub $optional: Option<$optional_type>,
            )*
        }

        impl $name {
            /// The object with only its required fields.
            #[allow(clippy::new_without_default, clippy::too_many_arguments, reason = "the fields decide the arguments")]
            pub fn new($($required: $required_type),*) -> Self {
                Self { $($required,)* $($optional: None,)* }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                $crate::object::from_map(deserializer)
            }
        }

        impl $crate::object::Fields for $name {
            fn read<'de, D: serde::Deserializer<'de>>(fields: D) -> std::result::Result<Self, D::Error> {
                Self::deserialize(fields)
            }
        }
    };
}

/// Reads a field that may be absent, but not `null`.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Takes `null` out of the schema of such a field.
pub fn refuse_null(schema: &mut schemars::Schema) {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
    }
    if let Some(Value::Array(options)) = schema.get_mut("anyOf") {
        options.retain(|option| option["type"] != "null");
    }
}

/// The reader that serde derives for a struct. Alone, it would also take an array of the fields' values.
pub trait Fields: Sized {
    fn read<'de, D: Deserializer<'de>>(fields: D) -> Result<Self, D::Error>;
}

/// Reads a struct from an object, and from nothing else.
pub fn from_map<'de, D: Deserializer<'de>, T: Fields>(deserializer: D) -> Result<T, D::Error> {
    struct Object<T>(PhantomData<T>);

    impl<'de, T: Fields> Visitor<'de> for Object<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
            T::read(MapAccessDeserializer::new(map))
        }
    }
    deserializer.deserialize_map(Object(PhantomData))
}
