//! What a session needs in order that its user can be asked about denials.

use std::path::Path;
use std::sync::{Arc, Mutex};

use super::Session;
use crate::Result;
use crate::policy::Addition;
use crate::run::Offer;

/// What could be granted after one call.
#[derive(Default)]
pub(crate) struct Refused {
    /// The name of the skill that the call was for.
    pub skill: Option<String>,
    pub offers: Vec<Offer>,
}

impl Session {
    /// The same session, for one call whose denials are to be put in `refused`.
    pub(crate) fn noting_denials_in(&self, refused: &Arc<Mutex<Refused>>) -> Self {
        let mut session = self.clone();
        session.refused = Some(refused.clone());
        session
    }

    pub(crate) fn policy_file(&self) -> Option<&Path> {
        self.settings().policy.file()
    }

    /// A lasting grant that cannot be saved holds for this session, and the error says why. Blocks.
    pub(crate) fn grant(&self, addition: &Addition, is_lasting: bool) -> Result<()> {
        let saved = self.policy_file().filter(|_| is_lasting).map(|file| addition.save_in(file));
        if !matches!(saved, Some(Ok(()))) {
            let granted = &mut self.state().granted;
            *granted = granted.clone().overridden_by(addition.as_policy()?);
        }
        saved.unwrap_or(Ok(()))
    }
}
