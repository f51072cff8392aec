//! Operations that read other lanes, or decide which lanes run.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op as ir;
use wavesmith_ir::{Op, Type};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::{CompareForm, Dpp, Dpp8, DppControl, Extension, Feature, Modifiers};

use super::Selector;
use super::emit::Dwords;
use crate::dag::Node;
use crate::mir::mask_op::{AND, MOV, WHOLE_QUADS};
use crate::mir::{Arg, Class, InstFlags, Pseudo};

impl Selector<'_> {
    pub(super) fn across_lanes(&mut self, node: Node, op: Op) -> Dwords {
        let (dag, args, target) = (self.dag, self.dag.args(node), self.func.target);
        match op {
            Op::Ballot => self.ballot(args[0], dag.ty(node)),
            Op::ReadFirstLane => self.first_lane(self.arg(node, 0)[0]).into(),
            Op::ReadLane if !self.in_vgpr(args[0]) => self.arg(node, 0),
            Op::ReadLane => self.compute(VReadlaneB32, &[&self.arg(node, 0), &self.lane_number(args[1])]),
            // `v_writelane_b32` ignores EXEC, and a lane that waits on another path has its own value in that register.
            Op::WriteLane if self.func.has_waiting_lanes(self.block) => {
                let chosen = self.mask_of_lane(args[1]);
                self.compute(VCndmaskB32, &[&self.arg(node, 2), &self.arg(node, 0), &chosen])
            }
            Op::WriteLane => {
                let mut lane = self.lane_number(args[1]);
                if lane[0].value().is_some() && target.constant_bus_limit(VWritelaneB32) == 1 {
                    self.set_m0(lane);
                    lane = Arg::M0.into();
                }
                self.compute(VWritelaneB32, &[&self.arg(node, 0), &lane, &self.arg(node, 2)])
            }
            Op::Bpermute => self.alu(DsBpermuteB32, args),
            Op::Permute => self.alu(DsPermuteB32, args),
            Op::Swizzle(pattern) => self.valu_with(DsSwizzleB32, args, Modifiers::offset(pattern.into())),
            Op::Dpp(dpp) => self.dpp_move(node, dpp),
            Op::Dpp8(selectors) => {
                if !target.has_feature(Feature::Dpp8) {
                    self.refuse("DPP8");
                }
                let extension = Extension::Dpp8(Dpp8::from_bits(selectors, false));
                self.compute_with(
                    VMovB32,
                    &[&self.arg(node, 0)],
                    Modifiers { extension, ..Modifiers::default() },
                )
            }
            Op::Permlane(permlane) => {
                let old = if self.arg(node, 0)[0] == Arg::Undef { args[1] } else { args[0] };
                let op_sel = u8::from(permlane.fetch_inactive) | u8::from(permlane.bound_zero) << 1;
                let opcode = if permlane.cross { VPermlanex16B32 } else { VPermlane16B32 };
                self.valu_with(
                    opcode,
                    &[args[1], args[2], args[3], old],
                    Modifiers { op_sel, ..Modifiers::default() },
                )
            }
            Op::Permlane64 => self.alu(VPermlane64B32, args),
            // The two registers are one tuple until they are known, since only one result can be tied.
            Op::SwapRuns(lanes, permlane) => {
                let opcode = if lanes == 16 { VPermlane16SwapB32 } else { VPermlane32SwapB32 };
                let op_sel = u8::from(permlane.fetch_inactive) | u8::from(permlane.bound_zero) << 1;
                let (result, pair) = (self.new_tuple(Class::Vgpr, 2), self.tuple(args));
                let inst = self.func.new_inst(opcode, &[&result], &[&pair]).with_flags(InstFlags::TIED);
                self.push(inst.with_modifiers(Modifiers { op_sel, ..Modifiers::default() }));
                self.deliver(node, &result)
            }
            Op::MatrixProduct(product) => self.matrix_product(node, product),
            Op::QuadAny => {
                let active = self.compute_mask(AND, &[&self.arg(node, 0), self.func.exec()]);
                self.compute_mask(WHOLE_QUADS, &[&active])
            }
            Op::Wqm => self.marked_copy(node, Pseudo::Wqm),
            Op::SoftWqm => self.marked_copy(node, Pseudo::SoftWqm),
            Op::StrictWqm => self.marked_copy(node, Pseudo::StrictWqm),
            Op::StrictWwm => self.marked_copy(node, Pseudo::StrictWwm),
            Op::SetInactive => {
                let (active, result) =
                    (self.vgpr(self.arg(node, 0)[0]), self.new_place(Type::B32, Class::Vgpr));
                let inactive =
                    self.arg(node, 1).map(|arg| if arg == Arg::Undef { Arg::Const(0) } else { arg });
                self.emit(Pseudo::SetInactive, &[&result], &[&[active], &inactive]);
                result
            }
            Op::WasLive => self.new_mask(Pseudo::WasLive, &[]),
            Op::LoopOut if dag.ty(node) == Type::Bool => {
                let mask = Arg::from(self.mask_value(args[0]));
                self.new_mask(Pseudo::HoldMask, &[&[mask]])
            }
            Op::LoopOut => {
                self.arg(node, 0).map(|arg| if arg.value().is_some() { self.vgpr(arg) } else { arg })
            }
            _ => self.interpolate(node, op),
        }
    }

    pub(super) fn first_lane(&mut self, dword: Arg) -> Arg {
        if self.func.is_vgpr(dword) { self.compute(VReadfirstlaneB32, &[&[dword]])[0] } else { dword }
    }

    fn lane_number(&self, lane: Node) -> Dwords {
        let lanes = self.func.target.wave_size().lanes();
        self.place(lane)
            .map(|arg| if let Arg::Const(number) = arg { Arg::Const(number % lanes) } else { arg })
    }

    fn mask_of_lane(&mut self, lane: Node) -> Dwords {
        let target = self.func.target;
        let first = |bits: u64| Dwords::pair(Arg::Const(bits as u32), Arg::Const((bits >> 32) as u32));
        let dwords = usize::from(target.wave_size().mask_dwords());
        let bits = match self.lane_number(lane)[0] {
            Arg::Const(number) => Dwords::of(&first(1 << number)[..dwords]),
            number => {
                let number = self.first_lane(number);
                self.compute(target.by_wave_size(SLshlB32, SLshlB64), &[&first(1)[..dwords], &[number]])
            }
        };
        self.compute_mask(MOV, &[&bits])
    }

    /// A compare leaves the bits of inactive lanes clear, so one that is made here needs no masking.
    fn ballot(&mut self, condition: Node, ty: Type) -> Dwords {
        let (result, target, exec) = (self.new_place(ty, Class::Sgpr), self.func.target, self.func.exec());
        match self
            .compare_opcode(condition, CompareForm::Vector, false)
            .filter(|_| self.is_foldable(condition))
        {
            Some(opcode) => {
                let mut modifiers = Modifiers::default();
                let [a, b] = [0, 1]
                    .map(|index| self.source(opcode, index, self.dag.arg(condition, index), &mut modifiers));
                let inst = self.func.new_inst(opcode, &[&result], &[&a, &b]);
                self.push(inst.with_modifiers(modifiers));
            }
            None if self.dag.as_constant(condition) == Some(1) => {
                self.emit(target.by_wave_size(SMovB32, SMovB64), &[&result], &[exec])
            }
            None => {
                self.emit(target.by_wave_size(SAndB32, SAndB64), &[&result], &[&self.place(condition), exec])
            }
        }
        result
    }

    pub(super) fn dpp_word(&self, dpp: ir::Dpp) -> Option<Dpp> {
        let control = DppControl::from_bits(dpp.control)
            .filter(|&control| self.func.target.has_dpp_control(control))?;
        Some(Dpp {
            row_mask: dpp.row_mask & 0xf,
            bank_mask: dpp.bank_mask & 0xf,
            bound_ctrl: dpp.bound_zero,
            ..Dpp::new(control)
        })
    }

    fn dpp_move(&mut self, node: Node, dpp: ir::Dpp) -> Dwords {
        let (old, source) = (self.arg(node, 0), self.arg(node, 1));
        let Some(word) = self.dpp_word(dpp) else {
            self.refuse(&format!("DPP control {:#x}", dpp.control));
            return source;
        };
        let keeps_old =
            old[0] != Arg::Undef && !(word.bound_ctrl && word.row_mask == 0xf && word.bank_mask == 0xf);
        let (mut inst, [result, _]) =
            self.with_defs(VMovB32, &[&source[..], &old][..1 + usize::from(keeps_old)]);
        inst.flags.set(InstFlags::TIED, keeps_old);
        self.push(inst.with_modifiers(Modifiers { extension: Extension::Dpp(word), ..Modifiers::default() }));
        result
    }

    /// A copy that tells `wqm` in which lanes its operand is needed. Constants are the same in all.
    fn marked_copy(&mut self, node: Node, pseudo: Pseudo) -> Dwords {
        self.arg(node, 0).map(|arg| {
            let Some(class) = self.func.class_of(arg) else { return arg };
            let copy = self.func.new_value(class).into();
            self.emit(pseudo, &[&[copy]], &[&[arg]]);
            copy
        })
    }

    pub(super) fn init_exec(&mut self, mask: Dwords) {
        let exec = self.func.exec();
        self.emit(self.func.target.by_wave_size(SMovB32, SMovB64), &[exec], &[&mask[..exec.len()]]);
    }

    /// Turns on as many lanes as the 7 bits of `input` from `offset` on say.
    pub(super) fn init_exec_from_input(&mut self, input: Node, offset: Node) {
        let (target, Some(offset)) = (self.func.target, self.dag.as_constant(offset)) else {
            return self.refuse("way to set EXEC from a field at a varying offset");
        };
        let count = match offset as u32 % 32 {
            0 => self.place(input),
            offset => self.compute(SLshrB32, &[&self.place(input), &[Arg::Const(offset)]]),
        };
        // The instruction takes its width modulo 64.
        let mut mask = self.compute(SBfmB64, &[&count, &[Arg::Const(0)]]);
        if target.is_wave64() {
            self.compute(SBitcmp1B32, &[&count, &[Arg::Const(6)]]);
            mask = self.compute(SCselectB64, &[self.func.constant_mask(true), &mask]);
        }
        self.init_exec(mask);
    }
}
