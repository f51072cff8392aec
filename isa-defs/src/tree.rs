//! The tree of `processors.txt`, and what each of its nodes inherits.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use crate::rows;

/// A generation or a processor.
pub struct Node {
    pub name: &'static str,
    pub architecture: &'static str,
    /// `EF_AMDGPU_MACH`. A generation has none.
    pub machine: Option<&'static str>,
    parent: &'static str,
    words: Vec<&'static str>,
}

impl Node {
    /// The processors that the code of a generic target runs on.
    pub fn members(&self) -> impl Iterator<Item = &'static str> {
        self.words.iter().filter_map(|word| word.strip_prefix('@'))
    }
}

/// Whether a feature is a fault, and not a capability.
pub fn is_erratum(feature: &str) -> bool {
    feature.ends_with("-bug") || feature.ends_with("-hazard")
}

/// All that holds for a node, by its own words or by those of its ancestors.
#[derive(Debug, Default, PartialEq)]
pub struct Facts {
    pub features: BTreeSet<&'static str>,
    pub properties: BTreeMap<&'static str, &'static str>,
}

pub struct Tree(Vec<Node>);

impl Tree {
    pub(crate) fn read(table: &'static str) -> Tree {
        let mut nodes = Vec::new();
        for row in rows(table) {
            let [name, parent, machine, words] = row.cells;
            if !name.is_empty() {
                let machine = Some(machine).filter(|machine| !machine.is_empty());
                nodes.push(Node { name, architecture: row.section, machine, parent, words: Vec::new() });
            }
            nodes.last_mut().expect("the first row has a name").words.extend(words.split_whitespace());
        }
        Tree(nodes)
    }

    pub fn generations(&self) -> impl Iterator<Item = &Node> {
        self.0.iter().filter(|node| node.machine.is_none())
    }

    pub fn processors(&self) -> impl Iterator<Item = &Node> {
        self.0.iter().filter(|node| node.machine.is_some())
    }

    /// `node`, its parent, and so on up to the root.
    fn lineage<'a>(&'a self, node: &'a Node) -> Vec<&'a Node> {
        let parent = |node: &&Node| {
            let found = self.0.iter().find(|other| other.name == node.parent);
            assert!(found.is_some() || node.parent.is_empty(), "{}: no parent `{}`", node.name, node.parent);
            found
        };
        let lineage: Vec<_> = iter::successors(Some(node), parent).take(self.0.len() + 1).collect();
        assert!(lineage.len() <= self.0.len(), "the ancestors of {} form a circle", node.name);
        lineage
    }

    /// The nearest generation among the ancestors of `processor`.
    pub fn generation<'a>(&'a self, processor: &'a Node) -> &'a Node {
        let found = self.lineage(processor).into_iter().find(|node| node.machine.is_none());
        found.unwrap_or_else(|| panic!("{} descends from no generation", processor.name))
    }

    pub fn facts(&self, node: &Node) -> Facts {
        let mut facts = Facts::default();
        for ancestor in self.lineage(node).into_iter().rev() {
            for &word in ancestor.words.iter().filter(|word| !word.starts_with('@')) {
                let changes = match (word.split_once('='), word.strip_prefix('-')) {
                    (Some((key, value)), _) => facts.properties.insert(key, value) != Some(value),
                    (None, Some(feature)) => facts.features.remove(feature),
                    (None, None) => facts.features.insert(word),
                };
                assert!(changes, "{}: `{word}` changes nothing", ancestor.name);
            }
        }
        let members: Vec<_> =
            node.members().map(|name| self.facts(self.member(node, name)).features).collect();
        if !members.is_empty() {
            let is_shared = |feature: &str| members.iter().all(|member| member.contains(feature));
            let all = members.iter().flatten().copied();
            let is_kept =
                |feature: &str| node.words.iter().all(|word| word.strip_prefix('-') != Some(feature));
            facts.features = all.filter(|it| is_erratum(it) || is_shared(it) && is_kept(it)).collect();
        }
        facts
    }

    fn member<'a>(&'a self, generic: &'a Node, name: &str) -> &'a Node {
        let generation = self.generation(generic).name;
        let fits = |node: &&Node| node.members().next().is_none() && self.generation(node).name == generation;
        let found = self.processors().find(|node| node.name == name).filter(fits);
        found.unwrap_or_else(|| panic!("{}: `{name}` is no processor of {generation}", generic.name))
    }

    /// For each generation, the entry that names it, or else its nearest ancestor.
    pub fn inherit<T: Copy>(&self, entries: &[(&str, T)]) -> Vec<Option<T>> {
        for (index, (name, _)) in entries.iter().enumerate() {
            assert!(self.generations().any(|node| node.name == *name), "no generation `{name}`");
            assert!(entries[..index].iter().all(|entry| entry.0 != *name), "two entries for {name}");
        }
        let entry = |node: &Node| entries.iter().find(|entry| entry.0 == node.name).map(|entry| entry.1);
        self.generations().map(|node| self.lineage(node).into_iter().find_map(entry)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `old` comes before its parent, and `side` after a sibling that it owes nothing to.
    const TABLE: &str = "old | root | | -a\n\
        root | | | a n=1\n\
        next | root | | b\n\
        | | | n=2\n\
        side | root | | c\n\
        chip | side | 0x1 | d\n\
        twin | chip | 0x2 | -c";

    #[test]
    fn entries_pass_to_descendants_only() {
        let tree = Tree::read(TABLE);
        assert_eq!(tree.inherit(&[("next", 2), ("root", 1)]), [Some(1), Some(1), Some(2), Some(1)]);
        assert_eq!(tree.inherit(&[("next", 2)]), [None, None, Some(2), None]);
    }

    #[test]
    fn a_processor_has_the_words_of_its_ancestors() {
        let tree = Tree::read(TABLE);
        let twin = tree.processors().last().unwrap();
        assert_eq!(tree.generation(twin).name, "side");
        assert_eq!(tree.facts(twin), Facts { features: ["a", "d"].into(), properties: [("n", "1")].into() });
    }

    #[test]
    fn a_generic_target_has_shared_capabilities_and_all_errata() {
        let tree = Tree::read(
            "root | | | a b n=1\n\
            one | root | 0x1 | -a c d x-bug n=2\n\
            two | root | 0x2 | c y-hazard\n\
            both | root | 0x3 | @one @two",
        );
        let expected =
            Facts { features: ["b", "c", "x-bug", "y-hazard"].into(), properties: [("n", "1")].into() };
        assert_eq!(tree.facts(tree.processors().last().unwrap()), expected);
    }

    #[test]
    #[should_panic(expected = "`-b` changes nothing")]
    fn a_word_must_change_something() {
        let tree = Tree::read("root | | | a\nchip | root | 0x1 | -b");
        tree.facts(tree.processors().next().unwrap());
    }

    #[test]
    #[should_panic(expected = "form a circle")]
    fn parents_form_no_circle() {
        Tree::read("a | b | |\nb | a | |").inherit(&[("a", ())]);
    }
}
