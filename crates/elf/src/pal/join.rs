//! One pipeline from stages that were compiled apart.

use super::Pipeline;
use crate::metadata::{Field, Value, from_msgpack, to_msgpack};
use crate::{Container, Function, Item, Program, ReadError, Resources};

/// What either says, and of two numbers the greater. A stage leaves out, or gives as 0, what it does not know.
fn merge<'a>(first: Value<'a>, second: Value<'a>) -> Value<'a> {
    match (first, second) {
        (Value::Map(mut entries), Value::Map(others)) => {
            for (key, other) in others {
                match entries.iter_mut().find(|entry| entry.0 == key) {
                    Some((_, own)) => *own = merge(std::mem::replace(own, Value::Nil), other),
                    None => entries.push((key, other)),
                }
            }
            Value::Map(entries)
        }
        (Value::Boolean(first), Value::Boolean(second)) => Value::Boolean(first || second),
        (Value::Integer(first), Value::Integer(second)) if second.as_u64() > first.as_u64() => {
            Value::Integer(second)
        }
        (first, _) => first,
    }
}

impl Pipeline {
    /// `later` has stages that follow these.
    fn join(&self, later: &Pipeline) -> Result<Pipeline, ReadError> {
        let (first, second) = (to_msgpack(self), to_msgpack(later));
        let merged =
            from_msgpack(&first).zip(from_msgpack(&second)).map(|(first, second)| merge(first, second));
        let mut joined = Pipeline::from_value(&merged.unwrap_or(Value::Nil), "amdpal.pipelines")?;
        joined.spill_threshold = self.spill_threshold.min(later.spill_threshold);
        // Only the last stage before the rasteriser knows of all the others.
        let knows_all = |it: &Pipeline| {
            it.graphics_registers.as_ref().is_some_and(|it| it.vgt_shader_stages_en.is_some())
        };
        joined.kind = if knows_all(later) { later.kind } else { self.kind };
        for (stage, settings) in &mut joined.hardware_stages {
            // A second half sets its own mode.
            settings.float_mode = self.stage(*stage).map_or(settings.float_mode, |first| first.float_mode);
        }
        Ok(joined)
    }
}

impl Function {
    /// For a program that has `count` more pieces of data before its own.
    fn move_data(&mut self, count: usize) {
        for reference in &mut self.references {
            if let Item::Data(index) = &mut reference.item {
                *index += count;
            }
        }
    }

    /// Replaces the jump that ends it by the code that it would jump to.
    fn run_on_into(&mut self, mut second: Function) {
        self.code.pop();
        let start = self.code_bytes();
        for reference in &mut second.references {
            reference.literal_offset += start;
            reference.pc_offset += start;
        }
        self.code.append(&mut second.code);
        self.references.append(&mut second.references);
        let (a, b) = (self.resources, second.resources);
        self.resources = Resources {
            sgprs: a.sgprs.max(b.sgprs),
            vgprs: a.vgprs.max(b.vgprs),
            agprs: a.agprs.max(b.agprs),
            uses_vcc: a.uses_vcc || b.uses_vcc,
            uses_flat_scratch: a.uses_flat_scratch || b.uses_flat_scratch,
            spilled_sgprs: a.spilled_sgprs + b.spilled_sgprs,
            spilled_vgprs: a.spilled_vgprs + b.spilled_vgprs,
            values: a.values + b.values,
            regalloc2_values: a.regalloc2_values + b.regalloc2_values,
            scratch_bytes: a.scratch_bytes.max(b.scratch_bytes),
            uses_dynamic_stack: a.uses_dynamic_stack || b.uses_dynamic_stack,
            lds_bytes: a.lds_bytes.max(b.lds_bytes),
        };
    }
}

impl Program {
    /// Adds the data of `other`, and its functions from `first` on, which refer to no function.
    pub fn add_functions(&mut self, other: &Program, first: usize) {
        for mut function in other.functions[first..].iter().cloned() {
            function.move_data(self.data.len());
            self.functions.push(function);
        }
        self.data.extend_from_slice(&other.data);
    }

    /// Adds a program with the stages that follow. Both are PAL pipelines that refer only to constant data. If both
    /// have a function for one hardware stage, this one's is the first half, and ends with its jump.
    pub fn join(&mut self, mut later: Program) -> Result<(), ReadError> {
        if let (Container::Pal(own), Container::Pal(other)) = (&mut self.container, &later.container) {
            **own = own.join(other)?;
        }
        for mut function in later.functions {
            function.move_data(self.data.len());
            match self.functions.iter_mut().find(|first| first.name == function.name) {
                Some(first) => first.run_on_into(function),
                None => self.functions.push(function),
            }
        }
        self.data.append(&mut later.data);
        self.lines = None;
        if let Container::Pal(pipeline) = &mut self.container {
            for function in &self.functions {
                let own = pipeline.hardware_stages.iter_mut().find(|it| it.0.entry_symbol() == function.name);
                own.into_iter().for_each(|(_, settings)| {
                    settings.sgpr_count = function.resources.total_sgprs(self.target)
                });
            }
        }
        Ok(())
    }
}
