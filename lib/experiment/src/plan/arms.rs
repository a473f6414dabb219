//! What the two arms of a plan differ by. Start at [`Arms::read`].

use std::path::Path;

use forge_records::{
    Result,
    typed::{Check, Document, Problems},
    values::Id,
};
use forge_roles::{LARGEST_DEFINITION, Model};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use forge_roles::Arm;

/// The control, and then the treatment that is compared with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Arms(pub [ArmDefinition; 2]);

forge_records::object! {
    /// How the workers of one arm are called.
    ArmDefinition {
        name: Id;
        /// The plan's by default. Its provider names the harness.
        model: Model,
        /// Follows the task in the prompt.
        #[schemars(length(min = 1))]
        instructions: String,
        /// Whether the worker gets a packet. By default it does not.
        packet: bool,
    }
}

impl Arms {
    pub fn read(path: &Path) -> Result<Self> {
        Document::read(path, LARGEST_DEFINITION)?.value()
    }

    /// The arms of a plan that `defines` these or none, each with its definition.
    pub(crate) fn of_plan(defines: Option<&Self>) -> [(Arm, ArmDefinition); 2] {
        if let Some(Self([control, treatment])) = defines {
            return [(Arm::Control, control.clone()), (Arm::Treatment, treatment.clone())];
        }
        let with_packet = ArmDefinition { packet: Some(true), ..ArmDefinition::new("packet".into()) };
        [(Arm::WithoutMaps, ArmDefinition::new("no-packet".into())), (Arm::WithMaps, with_packet)]
    }

    /// Whether an arm has more than a name, which tells such a file from any other list of two names.
    pub(crate) fn are_described(&self) -> bool {
        self.0.iter().any(|arm| *arm != ArmDefinition::new(arm.name.clone()))
    }
}

impl ArmDefinition {
    pub fn has_packet(&self) -> bool {
        self.packet == Some(true)
    }

    pub(crate) fn prompt(&self, task: &str) -> String {
        match &self.instructions {
            Some(instructions) => format!("{task}\n\n{instructions}"),
            None => task.to_owned(),
        }
    }
}

impl Check for Arms {
    fn check(&self, problems: &mut Problems) {
        for (index, arm) in self.0.iter().enumerate() {
            problems.inside(index, |problems| {
                problems.field("name", &arm.name);
                problems.require("name", index == 0 || arm.name != self.0[0].name, "repeats that of the other arm");
                problems.field("model", &arm.model);
                let says_something = arm.instructions.as_ref().is_none_or(|text| !text.trim().is_empty());
                problems.require("instructions", says_something, "must not be empty");
            });
        }
    }
}
