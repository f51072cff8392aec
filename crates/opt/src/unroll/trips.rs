//! Counts the trips of a loop, by running the few instructions that decide a branch out of it.

use smallvec::SmallVec;
use wavesmith_ir::op::Effect;
use wavesmith_ir::{Block, Edge, Function, Value, ValueDef, fold};

/// Values that may take part in the decision.
const MAX_VALUES: usize = 16;

type Known = SmallVec<[(Value, u64); MAX_VALUES]>;

pub struct Counter<'a> {
    pub func: &'a Function,
    pub header: Block,
    pub entry: Edge,
    pub back: Edge,
}

impl Counter<'_> {
    /// The number of times that `condition` is tested until it is `outcome`, that time included, up to `most`.
    pub fn tests_until(&self, condition: Value, outcome: bool, most: usize) -> Option<usize> {
        let carried = self.carried_for(condition)?;
        let params = &self.func[self.header].params;
        let pass = |edge: Edge, known: &mut Known| -> Option<Known> {
            carried
                .iter()
                .map(|&index| Some((params[index], self.evaluate(self.func[edge.args][index], known)?)))
                .collect()
        };
        let mut known = pass(self.entry, &mut Known::new())?;
        for tests in 1..=most {
            if (self.evaluate(condition, &mut known)? != 0) == outcome {
                return Some(tests);
            }
            known = pass(self.back, &mut known)?;
        }
        None
    }

    /// The positions of the header's parameters that `condition` depends on, if it depends on nothing else.
    fn carried_for(&self, condition: Value) -> Option<SmallVec<[usize; 4]>> {
        let func = self.func;
        let mut carried = SmallVec::new();
        let mut values: SmallVec<[Value; MAX_VALUES]> = smallvec::smallvec![condition];
        let mut next = 0;
        while let Some(&value) = values.get(next) {
            let sources = match func.def(value) {
                ValueDef::Param(block) if block == self.header => {
                    let index = func[block].params.iter().position(|&param| param == value)?;
                    func.as_constant(func[self.entry.args][index])?;
                    carried.push(index);
                    &func[self.back.args][index..=index]
                }
                ValueDef::Result(inst)
                    if func[inst].op.effect() == Effect::Pure && func.results(inst).len() == 1 =>
                {
                    func.args(inst)
                }
                _ => return None,
            };
            for &source in sources {
                if func.as_constant(source).is_none() && !values.contains(&source) {
                    values.push(source);
                }
            }
            next += 1;
            if values.len() > MAX_VALUES {
                return None;
            }
        }
        Some(carried)
    }

    fn evaluate(&self, value: Value, known: &mut Known) -> Option<u64> {
        let func = self.func;
        if let Some(bits) =
            func.as_constant(value).or_else(|| Some(known.iter().find(|(other, _)| *other == value)?.1))
        {
            return Some(bits);
        }
        let inst = func.producer(value)?;
        let args = func.args(inst);
        let operands: SmallVec<[u64; 4]> =
            args.iter().map(|&arg| self.evaluate(arg, known)).collect::<Option<_>>()?;
        let bits = fold::evaluate(
            func[inst].op,
            func.ty(*args.first()?),
            func.ty(value),
            &operands,
            &func.attributes,
        )?;
        known.push((value, bits));
        Some(bits)
    }
}
