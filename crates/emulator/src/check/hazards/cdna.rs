//! CDNA, whose rules are all a least number of wait states between two instructions.

use wavesmith_isa::{Element, Feature};

use super::{EXEC_SET, forbid};
use crate::check::effects::{Class, Effects, Product, Role, VectorSet};
use crate::error::Fault;

/// More than any rule asks for.
const REMEMBERED: usize = 32;

/// Wait states after a matrix instruction of 2, 4, 8 and 16 passes.
type ByPasses = [u8; 4];

/// What follows a matrix instruction, and uses its result or overwrites its accumulator.
struct Waits {
    /// As an accumulator that is not exactly those registers: of narrow factors, and of singles or doubles.
    accumulates: [ByPasses; 2],
    reads: ByPasses,
    stores: ByPasses,
    overwrites: ByPasses,
    overwrites_accumulator: ByPasses,
}

impl Waits {
    const fn alike(accumulates: [ByPasses; 2], uses: ByPasses, overwrites_accumulator: ByPasses) -> Waits {
        Waits { accumulates, reads: uses, stores: uses, overwrites: uses, overwrites_accumulator }
    }
}

const NONE: ByPasses = [0; 4];
const CDNA1: Waits =
    Waits { overwrites: [1, 0, 7, 15], ..Waits::alike([[2; 4]; 2], [4, 0, 10, 18], [0, 0, 5, 13]) };
const CDNA2: Waits = Waits::alike([[2, 0, 8, 16], [3, 0, 9, 17]], [5, 0, 11, 19], [1, 0, 7, 15]);
const CDNA3: Waits = Waits::alike([[3, 5, 9, 17]; 2], [5, 7, 11, 19], [1, 3, 7, 15]);
const CDNA4: Waits = Waits::alike([[4, 6, 10, 18], [3, 6, 10, 18]], [5, 8, 12, 20], [1, 3, 7, 15]);
const SINGLES: Waits = Waits::alike([NONE, [2, 4, 8, 16]], [4, 6, 10, 18], NONE);
const DOUBLES: Waits = Waits {
    stores: [0, 9, 18, 18],
    overwrites: [0, 6, 11, 11],
    ..Waits::alike([NONE, [0, 4, 9, 17]], [0, 6, 11, 19], NONE)
};

fn product(effects: &Effects) -> Option<&Product> {
    if let Role::Product(product) = &effects.role { Some(product) } else { None }
}

impl Product {
    fn has_own_unit(&self) -> bool {
        self.factors == Element::F64
            || self.factors == Element::F32 && self.target.has_feature(Feature::FastMfma)
    }

    fn waits(&self, is_late: bool, pick: impl Fn(&Waits) -> ByPasses) -> usize {
        let has = |feature| self.target.has_feature(feature);
        let table = match self.factors {
            Element::F64 => &DOUBLES,
            _ if self.has_own_unit() => &SINGLES,
            _ if has(Feature::AccvgprHazard) => &CDNA1,
            _ if is_late => &CDNA4,
            _ if has(Feature::FastMfma) => &CDNA3,
            _ => &CDNA2,
        };
        pick(table)[self.passes.ilog2() as usize - 1].into()
    }
}

/// What was issued in the last wait states.
#[derive(Debug, Default)]
pub(super) struct Recent<'code> {
    ring: [Option<&'code Effects>; REMEMBERED],
    now: usize,
    /// Until then a matrix instruction may be under way.
    busy_until: usize,
}

impl<'code> Recent<'code> {
    /// The instructions of the last `states` wait states, the newest first, with the states since each.
    fn last(&self, states: usize) -> impl Iterator<Item = (usize, &'code Effects)> {
        (0..states).filter_map(|back| Some((back, self.ring[self.now.wrapping_sub(back) % REMEMBERED]?)))
    }

    fn within(&self, states: usize, matches: impl Fn(&Effects) -> bool) -> bool {
        self.last(states).any(|(_, issued)| matches(issued))
    }

    fn valu_wrote(&self, registers: VectorSet, states: usize) -> bool {
        self.within(states, |e| e.is(Class::VALU) && e.writes.vector.meets(registers))
    }

    fn valu_wrote_exec(&self) -> bool {
        self.within(4, |e| e.is(Class::VALU) && e.writes.scalar & EXEC_SET != 0)
    }

    pub fn trans_forwarding(&self, next: &Effects) -> Result<(), Fault> {
        let broken = next.is(Class::VALU)
            && !next.is(Class::TRANSCENDENTAL)
            && self.within(1, |e| e.is(Class::TRANSCENDENTAL) && e.writes.vector.meets(next.reads.vector));
        forbid(broken, Feature::TransForwardingHazard, "VALU reads a transcendental result at once")
    }

    pub fn dst_sel_forwarding(&self, next: &Effects) -> Result<(), Fault> {
        let broken = next.is(Class::VALU)
            && self.within(1, |e| {
                e.shifts_result && e.writes.vector.meets(next.reads.vector | next.writes.vector)
            });
        forbid(
            broken,
            Feature::DstSelForwardingHazard,
            "VALU uses a register at once after a write of part of it",
        )
    }

    pub fn coexecution(&self, next: &Effects) -> Result<(), Fault> {
        let too_soon = |broken, what| forbid(broken, Feature::ValuCoexecutionHazard, what);
        if !next.is(Class::VALU) {
            return Ok(());
        }
        let hit = self.within(2, |e| e.is(Class::VALU) && e.writes.scalar & next.reads.scalar != 0);
        too_soon(hit, "VALU reads an SGPR within 2 states of a VALU write")?;
        let reads_lane = matches!(next.role, Role::ReadLane);
        too_soon(
            reads_lane && self.valu_wrote(next.reads.vector, 1),
            "a lane is read at once after a VALU write",
        )?;
        let hit = (reads_lane || next.is(Class::WRITE_LANE)) && self.valu_wrote_exec();
        too_soon(hit, "one lane is accessed within 4 states of a VALU write of EXEC")
    }

    pub fn long_store(&self, next: &Effects) -> Result<(), Fault> {
        let broken = next.is(Class::VALU) && self.within(2, |e| e.late_store_data.meets(next.writes.vector));
        forbid(
            broken,
            Feature::LongStoreHazard,
            "VALU overwrites the data of a store of over 64 bits within 2 states",
        )
    }

    pub fn permlane_swap(&self, next: &Effects) -> Result<(), Fault> {
        let broken = matches!(next.role, Role::SwapLanes)
            && (self.valu_wrote(next.reads.vector, 2) || self.valu_wrote_exec());
        forbid(broken, Feature::PermlaneSwapHazard, "lanes are swapped too soon after a VALU write")
    }

    pub fn dot(&self, next: &Effects) -> Result<(), Fault> {
        let broken = !next.is(Class::MATRIX)
            && self.within(3, |e| match (&e.role, &next.role) {
                (Role::Dot(first), Role::Dot(second)) if first == second => {
                    e.writes.vector.meets(next.factors)
                }
                (Role::Dot(_), _) => e.writes.vector.meets(next.reads.vector | next.writes.vector),
                _ => false,
            });
        forbid(broken, Feature::DotHazard, "the result of a dot product is used within 3 states")
    }

    /// Whether `next` goes to memory with what VALU wrote just before an instruction that `hides` it.
    fn stores_hidden_write(&self, next: &Effects, hides: impl Fn(&Effects) -> bool) -> bool {
        next.is(Class::VMEM | Class::LDS) && self.within(1, hides) && self.valu_wrote(next.reads.vector, 2)
    }

    pub fn dgemm_memory(&self, next: &Effects) -> Result<(), Fault> {
        let broken =
            self.stores_hidden_write(next, |e| product(e).is_some_and(|it| it.factors == Element::F64));
        forbid(broken, Feature::DgemmMemoryHazard, "memory reads a VALU result across a product of doubles")
    }

    pub fn accvgpr(&self, next: &Effects) -> Result<(), Fault> {
        let too_soon = |broken, what| forbid(broken, Feature::AccvgprHazard, what);
        let filled = |registers: VectorSet, states| {
            self.within(states, |e| matches!(e.role, Role::ToAgpr) && e.writes.vector.meets(registers))
        };
        let hit = match &next.role {
            Role::Product(product) => filled(product.accumulator, 1) || filled(next.factors, 3),
            Role::FromAgpr => filled(next.reads.vector, 3),
            _ => false,
        };
        too_soon(hit, "an AGPR is read too soon after v_accvgpr_write")?;
        let hit = matches!(next.role, Role::ToAgpr)
            && (self.valu_wrote(next.reads.vector, 2) || self.valu_wrote_exec());
        too_soon(hit, "v_accvgpr_write comes too soon after a VALU write")?;
        let was_read =
            |e: &Effects| matches!(e.role, Role::FromAgpr) && e.writes.vector.meets(next.reads.vector);
        let hit = next.is(Class::VMEM | Class::LDS) && self.within(2, was_read)
            || self.stores_hidden_write(next, |e| matches!(e.role, Role::FromAgpr | Role::ToAgpr));
        too_soon(hit, "memory reads a VGPR too soon after a move of an AGPR")
    }

    /// The rule that all of CDNA has. It comes after the others, and records `next` for them all.
    pub fn mfma(&mut self, next: &'code Effects) -> Result<(), Fault> {
        let verdict = self.check_products(next);
        for issued in std::iter::once(Some(next)).chain((0..next.extra_states).map(|_| None)) {
            self.now += 1;
            self.ring[self.now % REMEMBERED] = issued;
        }
        if next.is(Class::MATRIX) {
            self.busy_until = self.now + REMEMBERED;
        }
        verdict
    }

    /// Faults if the latest product that `matches` is nearer than it `needs`, given whether results come late.
    fn check_latest(
        &self,
        matches: impl Fn(&Effects, &Product) -> bool,
        needs: impl Fn(&Effects, &Product, bool) -> usize,
        what: &'static str,
    ) -> Result<(), Fault> {
        let mut products = self.last(REMEMBERED).filter_map(|(age, e)| Some((age, e, product(e)?)));
        let Some((age, e, it)) = products.find(|&(_, e, it)| matches(e, it)) else { return Ok(()) };
        forbid(age < needs(e, it, false), Feature::MfmaHazard, what)?;
        let is_late = it.target.has_feature(Feature::LateMfmaHazard);
        forbid(is_late && age < needs(e, it, true), Feature::LateMfmaHazard, what)
    }

    fn check_products(&self, next: &Effects) -> Result<(), Fault> {
        let makes = |registers: VectorSet| move |e: &Effects, _: &Product| e.writes.vector.meets(registers);
        if let Some(own) = product(next) {
            let is_first = own.target.has_feature(Feature::AccvgprHazard);
            let hit = self.within(2, |e| {
                let is_plain = match e.role {
                    Role::Product(_) => false,
                    Role::Dot(_) => is_first,
                    Role::ToAgpr => !is_first,
                    _ => e.is(Class::VALU),
                };
                is_plain && e.writes.vector.meets(next.reads.vector)
            });
            let what = "a matrix instruction comes too soon after a VALU write";
            forbid(hit || self.valu_wrote_exec(), Feature::MfmaHazard, what)?;
            self.check_latest(
                makes(next.factors),
                |_, it, late| if is_first { 4 } else { it.waits(late, |w| w.reads) },
                "a matrix instruction multiplies a result that is not ready",
            )?;
            return self.check_latest(
                makes(own.accumulator),
                |e, it, late| match (it.factors, it.passes, own.factors) {
                    _ if e.writes.vector != own.accumulator => {
                        it.waits(late, |w| w.accumulates[usize::from(own.has_own_unit())])
                    }
                    (Element::F64, 4, Element::F64) => 4,
                    (_, 2, _) if own.target.has_feature(Feature::FastMfma) => 2,
                    _ => 0,
                },
                "a matrix instruction adds to a result that is not ready",
            );
        }
        if self.now >= self.busy_until || !next.is(Class::VALU | Class::VMEM | Class::LDS) {
            return Ok(());
        }
        self.check_latest(
            makes(next.reads.vector),
            |_, it, late| it.waits(late, |w| if next.is(Class::VALU) { w.reads } else { w.stores }),
            "the result of a matrix instruction is read too soon",
        )?;
        self.check_latest(
            makes(next.writes.vector),
            |_, it, late| it.waits(late, |w| w.overwrites),
            "the result of a matrix instruction is overwritten too soon",
        )?;
        self.check_latest(
            |_, it| !it.has_own_unit() && it.accumulator.meets(next.writes.vector),
            |_, it, late| it.waits(late, |w| w.overwrites_accumulator),
            "the accumulator of a matrix instruction is overwritten too soon",
        )?;
        let hit = matches!(next.role, Role::FusedDouble)
            && self.within(2, |e| product(e).is_some_and(|it| it.factors == Element::F64));
        forbid(hit, Feature::MfmaHazard, "v_fma_f64 follows a product of doubles within 2 states")
    }
}
