//! Makes a failing pipeline small. The model rejects the edits that would leave it without a defined result.

use super::{Call, Expression, Pipeline, PipelineCase, Role, Stage, Statement};
use crate::{Checker, Failure, Optimization, Outcome};

/// Bounds the work on one pipeline.
const MAX_TRIES: usize = 1500;

struct Shrinker<'a> {
    checker: &'a mut Checker,
    best: PipelineCase,
    failure: Failure,
    tries: usize,
}

/// The smallest pipeline found that has a failure of the same kind, and that failure.
pub fn shrink(checker: &mut Checker, case: PipelineCase, failure: Failure) -> (PipelineCase, Failure) {
    let mut shrinker = Shrinker { checker, best: case, failure, tries: 0 };
    shrinker.attempt(|case| case.setup.tight = false);
    shrinker.attempt(|case| case.setup.optimization = Optimization::Full);
    loop {
        let before = shrinker.best.pipeline.clone();
        shrinker.simplify_draw();
        // A write can go once its reads have.
        for index in (0..before.shaders.len()).rev() {
            shrinker.simplify_shader(index);
        }
        if shrinker.best.pipeline == before {
            return (shrinker.best, shrinker.failure);
        }
    }
}

/// Calls `edit` with the block and the place of the statement that is `skip` from the end, a construct before its
/// contents.
fn visit(body: &mut Vec<Statement>, skip: &mut usize, edit: fn(&mut Vec<Statement>, usize)) -> bool {
    (0..body.len()).rev().any(|index| {
        let Some(rest) = skip.checked_sub(1) else {
            edit(body, index);
            return true;
        };
        *skip = rest;
        match &mut body[index] {
            Statement::If(_, then, otherwise) => visit(otherwise, skip, edit) || visit(then, skip, edit),
            Statement::Loop { body, .. } => visit(body, skip, edit),
            _ => false,
        }
    })
}

/// Replaces a branch by its first side, and an assignment's value by a constant.
fn flatten(body: &mut Vec<Statement>, index: usize) {
    match body[index].clone() {
        Statement::If(_, then, _) => drop(body.splice(index..=index, then)),
        Statement::Assign(local, Expression::Binary(..)) => {
            body[index] = Statement::Assign(local, Expression::Constant(1))
        }
        _ => {}
    }
}

impl Pipeline {
    /// Whether a shader needs its declaration of a variable.
    fn needs(&self, index: usize, variable: usize) -> bool {
        let is_varying = matches!(self.variables[variable].role, Role::Varying { .. } | Role::Workgroup);
        !is_varying
            || self.variables[variable].capture.is_some()
            || self.variables[variable].owner == Stage::Fragment
            || self.shaders[index + 1..].iter().any(|later| later.variables.contains(&variable))
            || format!("{:?}", self.shaders[index].body).contains(&format!("variable: {variable},"))
    }
}

impl Shrinker<'_> {
    fn attempt(&mut self, change: impl FnOnce(&mut PipelineCase)) -> bool {
        let mut case = self.best.clone();
        change(&mut case);
        if self.tries >= MAX_TRIES || case.pipeline == self.best.pipeline && case.setup == self.best.setup {
            return false;
        }
        self.tries += 1;
        match self.checker.check_pipeline(&case) {
            Outcome::Failed(failure) if failure.kind == self.failure.kind => {
                (self.best, self.failure) = (case, failure);
                true
            }
            _ => false,
        }
    }

    fn simplify_draw(&mut self) {
        let edits: [fn(&mut Call); 4] = [
            |call| match call {
                Call::Vertices { instances: count, .. } | Call::Meshes([_, count]) => *count = 1,
            },
            |call| match call {
                Call::Vertices { indices, .. } => indices.truncate(indices.len().div_ceil(2)),
                Call::Meshes([columns, _]) => *columns = columns.div_ceil(2),
            },
            |call| match call {
                Call::Vertices { indices, .. } => indices.truncate((indices.len() * 7).div_ceil(8)),
                Call::Meshes([columns, _]) => *columns = (*columns - 1).max(1),
            },
            |call| {
                if let Call::Vertices { indices, is_indexed, .. } = call {
                    (*indices, *is_indexed) = ((0..indices.len() as u32).collect(), false);
                }
            },
        ];
        for edit in edits {
            while self.attempt(|case| edit(&mut case.pipeline.call)) {}
        }
        self.attempt(|case| case.pipeline.state.cull = [false; 2]);
        self.attempt(|case| case.pipeline.state.last_vertex_provokes = false);
        self.attempt(|case| case.pipeline.state.patch_size_is_dynamic = false);
        self.attempt(|case| case.pipeline.state.is_apart = false);
        self.attempt(|case| case.pipeline.state.avoids_ngg = false);
        self.attempt(|case| case.pipeline.state.ngg_culling = false);
        self.attempt(|case| case.pipeline.state.mixes_waves = false);
    }

    fn simplify_shader(&mut self, index: usize) {
        if self.best.pipeline.shaders[index].stage == Stage::Geometry {
            self.attempt(|case| case.pipeline.shaders[index].invocations = 1);
        }
        for edit in [|body: &mut Vec<_>, at| drop(body.remove(at)), flatten] {
            let (mut skip, mut exists) = (0, true);
            while exists {
                let has_shrunk = self.attempt(|case| {
                    exists = visit(&mut case.pipeline.shaders[index].body, &mut { skip }, edit)
                });
                skip += usize::from(!has_shrunk);
            }
        }
        for variable in self.best.pipeline.shaders[index].variables.clone() {
            if !self.best.pipeline.needs(index, variable) {
                self.attempt(|case| case.pipeline.shaders[index].variables.retain(|&it| it != variable));
            }
        }
    }
}
