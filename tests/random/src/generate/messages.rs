//! Messages between waves and between workgroups, with no barrier.
//!
//! Each work-item sends once: it writes two words that differ by a key, and then releases a flag. Any other may acquire
//! that flag at any time. If it is set, the words must differ by the key. So the result does not depend on who is first.

use wavesmith_ir::op::{Access, AtomicOp, Fence, IntCond, MemFlags, Ordering, Scope, Space, Spaces};
use wavesmith_ir::{Op, Type, Value};

use super::memory::pointer;
use super::{Class, PINNED, Writer};
use crate::Features;
use crate::layout::{FLAG_IN_MAILBOX, Pointer, WORDS_IN_MAILBOX};

/// How the work-items of a program send.
#[derive(Clone, Copy, Debug)]
pub(super) struct Channel {
    scope: Scope,
    flag: Space,
    words: Space,
    /// What a flag is set to. Memory is unlikely to start with it.
    signal: u32,
    key: u32,
}

impl Writer<'_> {
    pub(super) fn send(&mut self) {
        let scope =
            self.pick(&[Scope::Workgroup, Scope::Workgroup, Scope::Agent, Scope::Agent, Scope::System]);
        // Flags in LDS need the barrier that follows its first stores.
        let may_be_local =
            scope == Scope::Workgroup && self.has(Features::LDS | Features::BARRIERS | Features::ATOMICS);
        let [flag, words] =
            [(); 2].map(|()| if may_be_local && self.chance(50) { Space::Lds } else { Space::Global });
        let (signal, key) = (self.shared.rng.u32(1 << 20..1 << 30), self.shared.rng.u32(..));
        let channel = Channel { scope, flag, words, signal, key };
        let first = self.word(1);
        let [flag_address, words_address] = self.at(PINNED, |writer| {
            let own = writer.own_number(channel);
            writer.addresses(channel, own)
        });
        self.inseparably(|writer| {
            let second = writer.code.op_imm(Op::IAdd, first, key.into());
            let access = writer.words_access(channel);
            writer.code.effect(Op::Store(access), &[words_address, first, second]);
            let has_fence = writer.shared.is_spirv || writer.chance(40);
            if has_fence {
                writer.fence(Ordering::Release, scope, Spaces::all());
            }
            let (access, signal) =
                (channel.flag_access(has_fence, Ordering::Release), writer.code.u32(signal));
            if writer.chance(50) {
                writer.code.store(access, flag_address, signal);
            } else {
                writer.code.typed(Op::Atomic(AtomicOp::Swap, access), Type::B32, &[flag_address, signal]);
            }
            // An atomic load from LDS is a plain one in machine code, which must not miss a store before a barrier.
            if flag == Space::Lds {
                writer.fence(Ordering::Release, scope, Spaces::LDS);
            }
        });
        self.shared.channel = Some(channel);
    }

    pub(super) fn receive(&mut self, channel: Channel) {
        let uniform = self.chance(50);
        let choice = self.uniformly(uniform, |writer| writer.word(0));
        let is_offset = channel.words == Space::Lds || self.shared.is_spirv;
        let (sender, [flag_address, words_address]) = self.at(PINNED, |writer| {
            let groups = if channel.scope == Scope::Workgroup { 1 } else { writer.shared.groups };
            let sender = writer.limited(choice, groups * writer.shared.group_size);
            (sender, writer.addresses(channel, sender))
        });
        let received = self.inseparably(|writer| {
            let has_fence = writer.shared.is_spirv || writer.chance(40);
            let flag =
                writer.code.load(channel.flag_access(has_fence, Ordering::Acquire), Type::B32, flag_address);
            if has_fence {
                writer.fence(Ordering::Acquire, channel.scope, Spaces::all());
            }
            let is_set = writer.code.op_imm(Op::ICmp(IntCond::Eq), flag, channel.signal.into());
            // Until then it reads what nobody else writes. The input keeps a uniform address uniform.
            let address = if is_offset {
                let own = writer.own_number(channel);
                let number = writer.code.select(is_set, sender, own);
                writer.addresses(channel, number)[1]
            } else {
                let input = pointer(&mut writer.code, writer.anchors.arguments, Pointer::Input);
                writer.code.select(is_set, words_address, input)
            };
            let load = Op::Load(writer.words_access(channel));
            let words: Vec<Value> =
                writer.code.inst(load, Default::default(), &[address], &[Type::B32; 2]).collect();
            let (difference, key) =
                (writer.code.op(Op::ISub, &[words[1], words[0]]), writer.code.u32(channel.key));
            writer.code.select(is_set, difference, key)
        });
        self.consume(received, Class::WORD);
    }

    /// Among those within the channel's scope.
    fn own_number(&self, channel: Channel) -> Value {
        if channel.scope == Scope::Workgroup { self.anchors.local } else { self.anchors.item }
    }

    /// Those of the flag and the words of the work-item with this number.
    fn addresses(&mut self, channel: Channel, number: Value) -> [Value; 2] {
        [(channel.flag, FLAG_IN_MAILBOX), (channel.words, WORDS_IN_MAILBOX)].map(|(space, offset)| {
            let mailbox = match channel.scope {
                Scope::Workgroup => {
                    self.mailbox(self.shared.globals.lds.filter(|_| space == Space::Lds), number)
                }
                _ => self.mailbox_of_item(number),
            };
            self.advanced_by(mailbox, offset)
        })
    }

    /// SPIR-V's barriers order only coherent buffers.
    fn words_access(&self, channel: Channel) -> Access {
        let is_coherent = self.shared.is_spirv && channel.words == Space::Global;
        Access {
            flags: if is_coherent { MemFlags::COHERENT } else { MemFlags::empty() },
            ..Access::new(channel.words, 8)
        }
    }

    fn fence(&mut self, ordering: Ordering, scope: Scope, spaces: Spaces) {
        self.code.effect(Op::Fence(Fence { ordering, scope, spaces }), &[]);
    }
}

impl Channel {
    fn flag_access(self, has_fence: bool, ordering: Ordering) -> Access {
        let ordering = if has_fence { Ordering::Relaxed } else { ordering };
        Access { ordering, scope: self.scope, ..Access::new(self.flag, 4) }
    }
}
