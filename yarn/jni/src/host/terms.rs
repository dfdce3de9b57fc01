//! What a `SchedulingRequest` adds to a request: allocation tags, a placement constraint and a gang.

use allotter::{AskSpec, Constraint};

use crate::wire::Reader;

#[derive(Clone, Default, PartialEq)]
pub struct Terms {
    tags: Vec<String>,
    constraint: Option<Constraint>,
    /// The requests of an app that name one gang are granted together.
    pub gang: Option<String>,
}

impl Terms {
    /// As `Terms.java` writes them.
    pub fn read(input: &mut Reader) -> Self {
        let (tags, constraint) = (input.texts(), input.optional(read_constraint));
        Self { tags, constraint, gang: input.optional(|it| it.text().into()) }
    }

    pub fn of_tags(tags: Vec<String>) -> Self {
        Self { tags, ..Self::default() }
    }

    pub fn add_to(&self, spec: AskSpec) -> AskSpec {
        let spec = self.tags.iter().fold(spec, |spec, tag| spec.placement_tag(tag));
        self.constraint.iter().cloned().fold(spec, AskSpec::constraint)
    }
}

/// The first byte is as in `Rule.Kind`.
fn read_constraint(input: &mut Reader) -> Constraint {
    match input.byte() {
        0 => Constraint::all_of(input.list(read_constraint)),
        1 => Constraint::any_of(input.list(read_constraint)),
        2 => Constraint::attribute(input.text(), input.texts()),
        3 => Constraint::not_attribute(input.text(), input.texts()),
        whose => {
            let (tag, level, range) =
                (input.text(), input.text(), input.int() as u32..=input.int() as u32);
            let rule = Constraint::cardinality(tag, level, range);
            match whose {
                4 => rule,
                5 => rule.of_other_apps(),
                _ => rule.of_any_app(),
            }
        }
    }
}
