//! The terms that few asks have, which their containers keep.

use std::time::Duration;

use super::Gang;
use crate::model::{AppId, AskId, AskSpec, Constraints, Site};
use crate::sync::Arc;

pub(crate) struct Terms {
    #[cfg(feature = "save")]
    pub(crate) ask: AskId,
    pub(crate) estimate: Option<Duration>,
    pub(crate) constraints: Option<Arc<Constraints>>,
    /// With the kind of member.
    pub(crate) gang: Option<(Arc<Gang>, usize)>,
}

impl Terms {
    #[inline]
    pub(crate) fn of(spec: &AskSpec, app: AppId, ask: AskId) -> Option<Arc<Self>> {
        (spec.estimate.is_some() || spec.constraints.is_some()).then(|| {
            let constraints = Constraints::of(spec, app, ask);
            Arc::new(Self {
                #[cfg(feature = "save")]
                ask,
                estimate: spec.estimate,
                constraints,
                gang: None,
            })
        })
    }

    pub(crate) fn of_member(gang: &Arc<Gang>, kind: usize) -> Arc<Self> {
        let member = &gang.members[kind];
        let (estimate, constraints) = (member.estimate, member.constraints.clone());
        Arc::new(Self {
            #[cfg(feature = "save")]
            ask: member.ask,
            estimate,
            constraints,
            gang: Some((gang.clone(), kind)),
        })
    }

    /// Whether a container may run there, whatever else does.
    pub(crate) fn accepts(&self, site: &Site) -> bool {
        let is_inside = |(gang, _): &(Arc<Gang>, usize)| {
            let domain =
                gang.required.and_then(|level| Some((level, gang.peek(|state| state.domain)?)));
            domain.is_none_or(|(level, domain)| site.domain(level) == Some(domain))
        };
        self.constraints.as_ref().is_none_or(|it| it.selects(site))
            && self.gang.as_ref().is_none_or(is_inside)
    }

    /// Those under which its containers are counted, or that count others.
    pub(crate) fn counted(&self) -> Option<&Constraints> {
        self.constraints.as_deref().filter(|it| it.counts())
    }

    /// How many of a gang's minimum are to be granted to the ask, beside its own count.
    pub(crate) fn owed(&self) -> u32 {
        self.gang.as_ref().map_or(0, |(gang, kind)| gang.peek(|state| state.owed(*kind)))
    }
}
