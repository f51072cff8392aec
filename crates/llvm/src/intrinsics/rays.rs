//! `llvm.amdgcn.image.bvh*` and `llvm.amdgcn.ds.bvh.stack.*`: tests of rays, and their stack.

use wavesmith_ir::op::{BvhStack, MemFlags, RayForm, RayTest, StackForm};
use wavesmith_ir::{Op, Type};

use super::Call;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::Parts;
use crate::lower::bits::resize;
use crate::types::Scalar;

#[derive(Clone, Copy, Debug)]
pub enum Rays {
    /// `Bvh` stands for both widths of a node.
    Test(RayForm),
    Stack(StackForm),
}

impl Rays {
    pub fn from_name(name: &str) -> Option<Rays> {
        Some(match name {
            "image.bvh.intersect.ray" => Rays::Test(RayForm::Bvh),
            "image.bvh.dual.intersect.ray" => Rays::Test(RayForm::Dual),
            "image.bvh8.intersect.ray" => Rays::Test(RayForm::Bvh8),
            "ds.bvh.stack.rtn" | "ds.bvh.stack.push4.pop1.rtn" => Rays::Stack(StackForm::Push4Pop1),
            "ds.bvh.stack.push8.pop1.rtn" => Rays::Stack(StackForm::Push8Pop1),
            "ds.bvh.stack.push8.pop2.rtn" => Rays::Stack(StackForm::Push8Pop2),
            _ => return None,
        })
    }
}

impl Translator<'_, '_> {
    pub(super) fn ray_intrinsic(&mut self, intrinsic: Rays, call: &Call) -> Result<Parts> {
        match intrinsic {
            Rays::Test(form) => self.ray_test(form, call),
            Rays::Stack(form) => {
                let [word, last, nodes, offset] = self.exactly(&call.args)?;
                let stack = BvhStack { form, offset: self.field(offset, 16)? };
                let args = [&[self.dword(word)?, self.dword(last)?], &nodes.parts[..]].concat();
                let types = &[Type::B32; 3][..form.popped() + 1];
                let mut results = self.checked(Op::BvhStack(stack), call.flags, &args, types)?;
                if let [low, high, word] = results[..] {
                    results = [self.b.op(Op::Concat, &[low, high]), word].into_iter().collect();
                }
                Ok(results)
            }
        }
    }

    fn ray_test(&mut self, mut form: RayForm, call: &Call) -> Result<Parts> {
        let (descriptor, ray) = call.args.split_last().ok_or_else(|| self.wrong_count())?;
        let widths: &[usize] = match form {
            RayForm::Bvh | RayForm::Bvh64 => &[1, 1, 3, 3, 3, 4],
            RayForm::Dual => &[1, 1, 1, 3, 3, 2, 4],
            RayForm::Bvh8 => &[1, 1, 1, 3, 3, 1, 4],
        };
        if call.args.len() != widths.len() {
            return Err(self.wrong_count());
        }
        if let Some((arg, _)) = call.args.iter().zip(widths).find(|(arg, width)| arg.parts.len() != **width) {
            return Err(self.wrong_type(arg.ty));
        }
        let mut args: Parts =
            std::iter::once(descriptor).chain(ray).flat_map(|arg| &arg.parts).copied().collect();
        if form.enters_instances() {
            self.scalar(ray[2].ty, |scalar| scalar == Scalar::Int(8))?;
            args[RayTest::DESCRIPTOR_DWORDS + 2] = resize(&mut self.b, ray[2].parts[0], Type::B32, false);
        } else if self.b.ty(ray[0].parts[0]) == Type::B64 {
            form = RayForm::Bvh64;
        }
        let test = RayTest { form, flags: MemFlags::empty() };
        self.checked(Op::IntersectRay(test), call.flags, &args, &[Type::B32; 16][..form.results()])
    }
}
