//! The hidden arguments of code object version 4. Each load of one is led to its place in the later layout.

use rustc_hash::FxHashMap;
use wavesmith_ir::analysis::Cfg;
use wavesmith_ir::{Flags, Op, Type, Value};

use super::Translator;
use crate::error::{Error, ErrorKind, Result};

/// The offsets in version 4 and in version 5, and the size: the global offsets, the buffer for hostcalls, the default
/// queue, the completion action and the grids' synchronisation.
const FIELDS: [(u64, u64, u64); 5] =
    [(0, 40, 24), (24, HOSTCALL_BUFFER, 8), (32, 104, 8), (40, 112, 8), (48, 88, 8)];
const HOSTCALL_BUFFER: u64 = 80;
/// In a module with formats for `printf`, it takes the place of the buffer for hostcalls.
const PRINTF_BUFFER: u64 = 72;

impl Translator<'_, '_> {
    /// Refuses any use of the pointers but a load at a constant offset.
    pub(super) fn move_hidden_arguments(&mut self) -> Result<()> {
        let (func, has_formats) = (&mut *self.b.func, !self.context.output.module.printf_formats.is_empty());
        let mut offsets: FxHashMap<Value, u64> =
            self.old_hidden_pointers.iter().map(|&pointer| (pointer, 0)).collect();
        let refusal = |at| {
            let message = "this use of the hidden arguments of code object version 4 is not supported; make the IR again with `-mcode-object-version=5`";
            Error::new(ErrorKind::Unsupported, at, message.into())
        };
        for &block in Cfg::of(func).order() {
            for inst in std::mem::take(&mut func[block].insts) {
                let (args, loc) = (func.args(inst), func[inst].loc);
                let offset = args.first().and_then(|address| offsets.get(address)).copied();
                match (func[inst].op, offset) {
                    (Op::PtrAdd, Some(offset)) if let Some(more) = func.as_constant(args[1]) => {
                        offsets.insert(func.result(inst), offset.wrapping_add(more));
                    }
                    (Op::Load(_), Some(offset)) => {
                        let bytes: u64 =
                            func.results(inst).map(|value| u64::from(func.ty(value).bytes())).sum();
                        let holds = |&&(old, _, size): &&(u64, u64, u64)| {
                            (old..old + size).contains(&offset) && offset + bytes <= old + size
                        };
                        let &(old, new, _) = FIELDS.iter().find(holds).ok_or_else(|| refusal(loc.0))?;
                        let new = if new == HOSTCALL_BUFFER && has_formats { PRINTF_BUFFER } else { new };
                        let args = [args[0], func.constant(Type::B64, new - old)];
                        let moved = func.new_inst(Op::PtrAdd, Flags::empty(), &args, &[Type::B64], loc);
                        func[block].insts.push(moved);
                        func.args_mut(inst)[0] = func.result(moved);
                    }
                    _ if args.iter().any(|arg| offsets.contains_key(arg)) => return Err(refusal(loc.0)),
                    _ => {}
                }
                func[block].insts.push(inst);
            }
            if func.terminator_uses(block).any(|value| offsets.contains_key(&value)) {
                return Err(refusal(func.loc.0));
            }
        }
        Ok(())
    }
}
