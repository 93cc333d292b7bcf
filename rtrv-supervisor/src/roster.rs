//! The producers that a server has had.

use std::collections::BTreeMap;

use rtrv_runtime::internal::Account;

use crate::report::Producer;

/// So many that have gone are remembered, since a deadline of theirs may still pass.
const MOST_GONE: usize = 4096;

/// One connection of a producer.
#[derive(Clone, Debug)]
pub struct Member {
    /// Who it is.
    pub producer: Producer,
    /// What it has done.
    pub account: Account,
    /// Whether it is still there.
    pub is_connected: bool,
}

#[derive(Default)]
pub(crate) struct Roster {
    /// By their numbers.
    members: BTreeMap<u32, Member>,
    /// The events that all have lost, forgotten ones too.
    pub lost: u64,
}

impl Roster {
    pub(crate) fn add(&mut self, number: u32, producer: Producer) {
        if self.members.len() > MOST_GONE {
            let oldest =
                self.members.iter().find(|(_, member)| !member.is_connected).map(|(&number, _)| number);
            oldest.into_iter().for_each(|oldest| self.forget(oldest));
        }
        self.members.insert(number, Member { producer, account: Account::default(), is_connected: true });
    }

    pub(crate) fn forget(&mut self, number: u32) {
        self.members.remove(&number);
    }

    pub(crate) fn disconnect(&mut self, number: u32) {
        self.members.get_mut(&number).into_iter().for_each(|member| member.is_connected = false);
    }

    pub(crate) fn count(&mut self, number: u32, account: Account) {
        if let Some(member) =
            self.members.get_mut(&number).filter(|member| member.account.lost <= account.lost)
        {
            self.lost = self.lost.saturating_add(account.lost - member.account.lost);
            member.account = account;
        }
    }

    pub(crate) fn get(&self, number: u32) -> Option<&Member> {
        self.members.get(&number)
    }

    /// Those that are connected, and of every other name the last.
    pub(crate) fn current(&self) -> Vec<Member> {
        let (mut current, gone): (Vec<_>, Vec<_>) =
            self.members.values().partition(|member| member.is_connected);
        let mut last: BTreeMap<_, _> =
            gone.into_iter().map(|member| (&member.producer.name, member)).collect();
        current.iter().for_each(|member| _ = last.remove(&member.producer.name));
        current.extend(last.into_values());
        current.into_iter().cloned().collect()
    }
}
