//! Decides which entries of user data a stage gets in SGPRs.

use wavesmith_elf::pal;
use wavesmith_ir::op::stage::BuiltIn;
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Convention, Function};
use wavesmith_isa::{Feature, Target};

use crate::description::{Layout, Pipeline, PushConstants, UserSgpr};
use crate::lowering::Context;
use crate::part::Part;
use crate::plan::Program;
use crate::{Result, mesh, mismatch, resources, tessellation, within};

const COMPUTE_USER_SGPRS: usize = 16;

const _: () = assert!(BuiltIn::ALL.len() <= 64, "a set of them is one word");

pub const ENTRIES: u32 = pal::UserData::ENTRIES;

/// A set of entries.
#[derive(Clone, Copy, Default)]
pub struct Entries(u128);

impl Entries {
    /// Adds those of `count` entries from `first` on that exist.
    pub fn add(&mut self, first: u64, count: u64) {
        let end = first.saturating_add(count);
        let from = |entry: u64| u128::MAX.unbounded_shl(entry.min(ENTRIES.into()) as u32);
        self.0 |= from(first) & !from(end);
    }

    fn iter(self) -> impl Iterator<Item = u32> {
        let rests = std::iter::successors(Some(self.0), |&bits| Some(bits & bits.wrapping_sub(1)));
        rests.take_while(|&bits| bits != 0).map(u128::trailing_zeros)
    }
}

/// The entries for state that is not known before the draw.
#[derive(Clone, Copy)]
pub struct DynamicEntries {
    pub tessellation: u32,
    pub next_stage: u32,
}

impl DynamicEntries {
    pub fn new(pipeline: &Pipeline, layout: &Layout) -> Result<DynamicEntries> {
        let given = [pipeline.tessellation.state_entry, pipeline.apart.next_stage_entry];
        let Demand { pointers, constants, .. } = Demand::of_layout(layout);
        let mut taken = pointers.0 | constants.0;
        for entry in given.into_iter().flatten() {
            if taken >> entry & 1 == 1 {
                return mismatch(format!("the pipeline description has two uses for entry {entry}"));
            }
            taken |= 1 << entry;
        }
        let mut free = Entries(!taken).iter();
        let [tessellation, next_stage] = given.map(|entry| entry.or_else(|| free.next()).unwrap_or(ENTRIES));
        Ok(DynamicEntries { tessellation, next_stage })
    }
}

/// The first of the two entries with the address of a ray-tracing pipeline's launch.
pub fn launch_entry(pipeline: &Pipeline, layout: &Layout) -> Result<u32> {
    let Demand { pointers, constants, .. } = Demand::of_layout(layout);
    let free = !(pointers.0 | constants.0);
    let mut pairs = Entries(free & free >> 1).iter();
    match pipeline.rays.launch_entry {
        Some(given) if pairs.any(|entry| entry == given) => Ok(given),
        Some(given) => {
            mismatch(format!("the layout takes entry {given} or the next, which `rays.launch_entry` needs"))
        }
        None => pairs
            .next()
            .map_or_else(|| mismatch("the layout leaves no two entries in a row for the launch"), Ok),
    }
}

/// What a stage reads.
#[derive(Default)]
pub struct Demand {
    /// Values that only an SGPR can bring.
    pub special: Vec<UserSgpr>,
    /// Set pointers, which get SGPRs first because another load waits for each.
    pub pointers: Entries,
    pub constants: Entries,
    /// Entries that are indexed dynamically, and so are read from the spill table.
    pub indexed: Entries,
}

impl Demand {
    /// All that a layout has.
    fn of_layout(layout: &Layout) -> Demand {
        let mut all = Demand::default();
        for set in &layout.sets {
            all.pointers.add(set.entry.into(), 1);
            for (binding, first) in set.bindings.iter().filter_map(|it| Some((it, it.dynamic_entry?))) {
                all.constants.add(first.into(), binding.dynamic_dwords());
            }
        }
        layout
            .heaps
            .iter()
            .flat_map(|it| [it.resource_entry, it.sampler_entry])
            .for_each(|entry| all.pointers.add(entry.into(), 1));
        layout
            .push_constants
            .iter()
            .for_each(|it| all.constants.add(it.entry.into(), it.bytes.div_ceil(4).into()));
        all
    }

    /// What suits any two stages that share their waves.
    fn of_any_pair(program: Program, context: Context) -> Demand {
        use UserSgpr::*;
        let mut all = Demand::of_layout(context.layout);
        all.special = vec![VertexBufferTable, BaseVertex, BaseInstance, DrawIndex, ViewIndex];
        if program.convention == Convention::Primitive
            && !program.target.has_feature(Feature::LegacyVertexStage)
        {
            all.special.extend([FeedbackTable, FeedbackControl]);
        }
        let DynamicEntries { tessellation, next_stage } = context.entries;
        [tessellation, next_stage].into_iter().for_each(|entry| all.pointers.add(entry.into(), 1));
        all.indexed = Entries(u128::MAX);
        all
    }

    fn add_entry(&mut self, entry: u32) -> Result<()> {
        self.pointers.add(entry.into(), 1);
        within(u64::from(entry) + 1, ENTRIES.into(), "the number of user data entries")
    }

    fn add_resources(&mut self, func: &Function, part: &Part, layout: &Layout) -> Result<()> {
        let push = layout.push_constants.unwrap_or(PushConstants::new(0, 0));
        let own = resources::demand(func, &part.needs, &part.interface, &part.places, push, layout.heaps)?;
        self.pointers.0 |= own.pointers.0;
        self.constants.0 |= own.constants.0;
        self.indexed.0 |= own.indexed.0;
        Ok(())
    }

    fn of(func: &Function, program: Program, parts: &[Part], context: Context) -> Result<Demand> {
        let Context { pipeline, layout, plan, entries, .. } = context;
        let captures = parts.iter().any(|part| !part.interface.feedback.is_empty());
        let culls = parts.iter().any(|part| part.again.is_some());
        let (mut all, parts) = (Demand::default(), if program.is_copy { &[] } else { parts });
        for part in parts {
            all.add_resources(func, part, layout)?;
            if tessellation::reads_state(part.interface.stage, plan, pipeline) {
                all.add_entry(entries.tessellation)?;
            }
        }
        if !plan.compiles(program.last) {
            all.add_entry(entries.next_stage)?;
        }

        let built_ins = parts.iter().flat_map(|part| part.needs.built_ins());
        let read = built_ins.fold(0u64, |set, part| set | 1 << part.built_in as u8);
        let reads = |built_in: BuiltIn| read >> built_in as u8 & 1 == 1;
        let fetches = parts
            .iter()
            .any(|part| part.interface.stage == ShaderStage::Vertex && part.needs.inputs().next().is_some());
        let bases =
            [BuiltIn::VertexIndex, BuiltIn::InstanceIndex, BuiltIn::BaseVertex, BuiltIn::BaseInstance];
        // PAL writes the two bases together.
        let needs_bases = fetches || bases.into_iter().any(reads);
        let exports = matches!(program.convention, Convention::Vertex | Convention::Primitive);
        // The packets that draw them name these registers, whatever the shader reads.
        let draws_meshes = matches!(program.last, ShaderStage::Task | ShaderStage::Mesh);
        let wanted = [
            (UserSgpr::VertexBufferTable, fetches),
            (UserSgpr::BaseVertex, needs_bases),
            (UserSgpr::BaseInstance, needs_bases),
            (UserSgpr::DrawIndex, reads(BuiltIn::DrawIndex)),
            (UserSgpr::ViewIndex, pipeline.multiview && (exports || reads(BuiltIn::ViewIndex))),
            (UserSgpr::WorkgroupCountsLow, !draws_meshes && reads(BuiltIn::WorkgroupCount)),
            (UserSgpr::WorkgroupCountsHigh, !draws_meshes && reads(BuiltIn::WorkgroupCount)),
            (UserSgpr::WorkgroupCountX, draws_meshes),
            (UserSgpr::WorkgroupCountY, draws_meshes),
            (UserSgpr::WorkgroupCountZ, draws_meshes),
            (UserSgpr::TaskRingEntry, draws_meshes),
            (UserSgpr::FeedbackTable, captures && exports),
            (UserSgpr::FeedbackControl, captures && plan.is_ngg),
            (UserSgpr::CullingTableLow, culls),
            (UserSgpr::CullingTableHigh, culls),
        ];
        all.special = wanted.into_iter().filter(|pair| pair.1).map(|pair| pair.0).collect();
        Ok(all)
    }
}

#[derive(Clone)]
pub struct UserData {
    pub sgprs: Vec<UserSgpr>,
    /// The first entry that is read from the spill table.
    pub spill_threshold: u32,
    /// One more than the last entry that is used.
    pub limit: u32,
}

impl UserData {
    pub fn of(func: &Function, program: Program, parts: &[Part], context: Context) -> Result<UserData> {
        let (demand, target) = (Demand::of(func, program, parts, context)?, program.target);
        let is_compute = program.convention == Convention::Compute;
        let room = if is_compute { COMPUTE_USER_SGPRS } else { target.properties().graphics_user_sgprs };
        let mut given = context.layout.user_sgprs.of(program.last).clone().filter(|_| !program.is_copy);
        if program.stages().count() > parts.len() {
            // The other half must come to the same list.
            given.get_or_insert_with(|| choose(&Demand::of_any_pair(program, context), room));
        }
        let mut user_data = UserData::assign(&demand, given, room, program.last.name())?;
        if is_compute || program.convention == Convention::Pixel {
            user_data.pad(target);
        }
        Ok(user_data)
    }

    /// One for all shaders of a ray-tracing pipeline. That of a library follows from the layout alone.
    pub fn of_rays(
        funcs: &[Function],
        parts: &[Part],
        launch_entry: u32,
        is_library: bool,
        Context { layout, plan, .. }: Context,
    ) -> Result<UserData> {
        let mut demand = Demand::default();
        funcs.iter().zip(parts).try_for_each(|(func, part)| demand.add_resources(func, part, layout))?;
        if is_library {
            demand = Demand::of_layout(layout);
            demand.indexed = demand.constants;
        }
        demand.pointers.add(launch_entry.into(), 2);
        let given = layout.user_sgprs.compute.clone();
        let mut user_data = UserData::assign(&demand, given, COMPUTE_USER_SGPRS, "ray-tracing")?;
        user_data.pad(plan.programs[0].target);
        Ok(user_data)
    }

    fn pad(&mut self, target: Target) {
        self.sgprs.resize(self.sgprs.len().max(target.min_input_sgprs() as usize), UserSgpr::Unused);
    }

    /// Uses the caller's list if there is one, and else fills at most `room` SGPRs.
    fn assign(demand: &Demand, given: Option<Vec<UserSgpr>>, room: usize, stage: &str) -> Result<UserData> {
        let sgprs = given.unwrap_or_else(|| choose(demand, room));
        within(sgprs.len() as u64, room as u64, "the number of user SGPRs")?;
        let mut held = Entries::default();
        for (index, &sgpr) in sgprs.iter().enumerate() {
            match sgpr {
                UserSgpr::Entry(entry) => {
                    within(u64::from(entry) + 1, ENTRIES.into(), "the number of user data entries")?;
                    held.add(entry.into(), 1);
                }
                UserSgpr::WorkgroupCountsLow
                    if sgprs.get(index + 1) != Some(&UserSgpr::WorkgroupCountsHigh) =>
                {
                    return mismatch("WorkgroupCountsHigh must follow WorkgroupCountsLow in the user SGPRs");
                }
                UserSgpr::WorkgroupCountX if !sgprs[index..].starts_with(&mesh::task::COUNTS) => {
                    return mismatch(
                        "WorkgroupCountY and WorkgroupCountZ must follow WorkgroupCountX in the user SGPRs",
                    );
                }
                UserSgpr::CullingTableLow if sgprs.get(index + 1) != Some(&UserSgpr::CullingTableHigh) => {
                    return mismatch("CullingTableHigh must follow CullingTableLow in the user SGPRs");
                }
                _ => {}
            }
        }
        let direct = demand.pointers.0 | demand.constants.0;
        let spilled = Entries(direct & !held.0 | demand.indexed.0).iter().next();
        if sgprs.first() != Some(&UserSgpr::GlobalTable) {
            return mismatch(format!("the {stage} shader's first user SGPR must be the GlobalTable"));
        } else if let Some(missing) = demand.special.iter().find(|special| !sgprs.contains(special)) {
            return mismatch(format!("the {stage} shader needs a user SGPR for {missing:?}"));
        } else if let Some(entry) = spilled.filter(|_| !sgprs.contains(&UserSgpr::SpillTable)) {
            return mismatch(format!(
                "the {stage} shader needs a user SGPR for the SpillTable, to read entry {entry}"
            ));
        }
        let limit = u128::BITS - (direct | demand.indexed.0 | held.0).leading_zeros();
        Ok(UserData { sgprs, spill_threshold: spilled.unwrap_or(pal::NO_SPILL), limit })
    }
}

/// PAL writes the entries to consecutive SGPRs, so they stand together.
fn choose(demand: &Demand, room: usize) -> Vec<UserSgpr> {
    let constants = Entries(demand.constants.0 & !demand.pointers.0);
    let room = room - 1 - demand.special.len();
    let spills = demand.indexed.0 != 0 || (demand.pointers.0 | constants.0).count_ones() as usize > room;
    let mut chosen = Entries::default();
    let entries = demand.pointers.iter().chain(constants.iter()).take(room - usize::from(spills));
    entries.for_each(|entry| chosen.0 |= 1 << entry);
    let mut sgprs = Vec::with_capacity(room + 1 + demand.special.len());
    sgprs.push(UserSgpr::GlobalTable);
    sgprs.extend(chosen.iter().map(UserSgpr::Entry));
    sgprs.extend(spills.then_some(UserSgpr::SpillTable));
    sgprs.extend_from_slice(&demand.special);
    sgprs
}

pub fn to_pal(sgpr: UserSgpr) -> pal::UserData {
    match sgpr {
        UserSgpr::GlobalTable => pal::UserData::GlobalTable,
        UserSgpr::Entry(entry) => pal::UserData::Entry(entry as u8),
        UserSgpr::SpillTable => pal::UserData::SpillTable,
        UserSgpr::VertexBufferTable => pal::UserData::VertexBufferTable,
        UserSgpr::BaseVertex => pal::UserData::BaseVertex,
        UserSgpr::BaseInstance => pal::UserData::BaseInstance,
        UserSgpr::DrawIndex => pal::UserData::DrawIndex,
        UserSgpr::ViewIndex => pal::UserData::ViewId,
        UserSgpr::WorkgroupCountsLow => pal::UserData::WorkgroupCounts,
        UserSgpr::WorkgroupCountX => pal::UserData::MeshCounts,
        UserSgpr::TaskRingEntry => pal::UserData::TaskRingEntry,
        UserSgpr::WorkgroupCountsHigh
        | UserSgpr::WorkgroupCountY
        | UserSgpr::WorkgroupCountZ
        | UserSgpr::CullingTableHigh
        | UserSgpr::Unused => pal::UserData::Unmapped,
        UserSgpr::FeedbackTable => pal::UserData::StreamOutTable,
        UserSgpr::FeedbackControl => pal::UserData::StreamOutControl,
        UserSgpr::CullingTableLow => pal::UserData::NggCullingData,
    }
}
