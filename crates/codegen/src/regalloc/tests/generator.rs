//! Random machine IR with both graphs. It computes nothing useful: only the flow of values matters.

use std::fmt::Write;

use wavesmith_isa::{Feature, Target};

const VECTOR: usize = 0;
const SCALAR: usize = 1;
const MASK: usize = 2;

/// The values that may be used, by class.
type Pools = [Vec<String>; 3];

#[derive(Default)]
struct BlockText {
    header: String,
    body: String,
}

pub(super) struct Generator {
    state: u64,
    target: Target,
    blocks: Vec<BlockText>,
    whole_wave: Vec<String>,
    pools: Pools,
    pool_sizes: [usize; 3],
    values: usize,
    loop_depth: usize,
}

impl Generator {
    pub fn function(seed: u64, target: Target) -> String {
        let mut it = Generator {
            state: seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1,
            target,
            blocks: Vec::new(),
            whole_wave: Vec::new(),
            pools: [vec!["%vx".into(), "%vy".into()], vec!["%sx".into(), "%sy".into()], Vec::new()],
            pool_sizes: [0; 3],
            values: 0,
            loop_depth: 0,
        };
        it.pool_sizes = [4 << it.below(7), 4 << it.below(7), 1 + it.below(8)];
        it.start_block(String::new());
        it.compare();
        let levels = [1, 2, 2, 3][it.below(4)];
        it.region(levels);
        for value in it.pools[VECTOR].clone() {
            it.line(format!("ds_store_b32 {value}, {value}"));
        }
        for value in it.pools[SCALAR].clone() {
            it.line(format!("s_cmp_eq_u32 {value}, 0"));
        }
        let returned = [VECTOR, VECTOR, SCALAR].map(|class| it.pick(class)).join(", ");
        it.line(format!("lane return({returned})"));

        let mut text = "machine compute\ninput %vx v0\ninput %vy v2\ninput %sx s0\ninput %sy s3\n".to_owned();
        _ = writeln!(text, "output v1\noutput v0\noutput s2\nwhole_wave({})", it.whole_wave.join(", "));
        for (index, block) in it.blocks.iter().enumerate() {
            _ = write!(text, "b{index}{}\n{}", block.header, block.body);
        }
        text + "end\n"
    }

    fn below(&mut self, bound: usize) -> usize {
        self.state ^= self.state << 13;
        self.state ^= self.state >> 7;
        self.state ^= self.state << 17;
        (self.state >> 20) as usize % bound
    }

    fn start_block(&mut self, params: String) -> usize {
        self.blocks
            .push(BlockText { header: format!("{params}: depth {}", self.loop_depth), body: String::new() });
        self.blocks.len() - 1
    }

    fn line(&mut self, line: String) {
        self.append(self.blocks.len() - 1, line);
    }

    fn append(&mut self, block: usize, line: String) {
        _ = writeln!(self.blocks[block].body, "{line}");
    }

    fn pick(&mut self, class: usize) -> String {
        let index = self.below(self.pools[class].len());
        self.pools[class][index].clone()
    }

    /// Often neighbours in the pool, as the parts of an earlier tuple are.
    fn pick_tuple(&mut self, class: usize, width: usize) -> String {
        let (len, is_run) = (self.pools[class].len(), self.below(2) == 0);
        let start = self.below(len);
        let parts = (start..start + width)
            .map(|index| if is_run { self.pools[class][index % len].clone() } else { self.pick(class) });
        format!("[{}]", parts.collect::<Vec<_>>().join(" "))
    }

    fn name(&mut self, class: usize) -> String {
        self.values += 1;
        format!("%{}{}", ["v", "s", "m"][class], self.values)
    }

    fn fresh(&mut self, class: usize) -> String {
        let name = self.name(class);
        if self.pools[class].len() >= self.pool_sizes[class] {
            let index = self.below(self.pools[class].len());
            self.pools[class].remove(index);
        }
        self.pools[class].push(name.clone());
        name
    }

    fn define(&mut self, class: usize, width: usize, rest: String) {
        let defs: Vec<_> = (0..width).map(|_| self.fresh(class)).collect();
        self.line(format!("[{}] = {rest}", defs.join(" ")));
    }

    fn compare(&mut self) {
        let (a, b) = (self.pick(VECTOR), self.pick(VECTOR));
        self.define(MASK, 1, format!("v_cmp_lt_u32 {a}, {b}"));
    }

    fn mask_op(&self, name: &str) -> String {
        format!("s_{name}_b{}", self.target.wave_size().lanes())
    }

    fn inst(&mut self) {
        let [a, b, c, s, t, m, n] =
            [VECTOR, VECTOR, VECTOR, SCALAR, SCALAR, MASK, MASK].map(|class| self.pick(class));
        let [pair, quad, address] = [2, 4, 3].map(|width| self.pick_tuple(VECTOR, width));
        let [pointer, buffer, image] = [2, 4, 8].map(|width| self.pick_tuple(SCALAR, width));
        match self.below(22) {
            0 | 1 => self.define(VECTOR, 1, format!("v_xor_b32 {s}, {a}")),
            2 | 3 => self.define(VECTOR, 1, format!("v_fma_f32 {a}, {b}, {c}")),
            4 => self.define(VECTOR, 1, format!("v_mov_b32 {}", self.values)),
            5 => self.define(VECTOR, 1, format!("v_mov_b32 {a}")),
            6 => self.define(VECTOR, 4, format!("ds_load_b128 {a}")),
            7 => self.line(format!("ds_store_b128 {a}, {quad}")),
            8 => self.define(VECTOR, 2, format!("v_lshlrev_b64 {a}, {pair} !early_clobber")),
            9 => self.define(VECTOR, 1, format!("buffer_atomic_cmpswap_b32 {buffer}, off, 0, {pair}")),
            10 => self.define(VECTOR, 1, format!("v_cndmask_b32 {a}, {b}, {m}")),
            11 => self.define(VECTOR, 1, format!("v_div_fmas_f32 {a}, {b}, {c}, {m} !vcc_source")),
            12 => self.compare(),
            13 => self.define(MASK, 1, format!("{} {m}, {n}", self.mask_op("and"))),
            14 => self.define(SCALAR, 1, format!("s_add_u32 {s}, {t}")),
            15 => self.define(SCALAR, 1, format!("s_mov_b32 {}", self.values)),
            16 => self.define(SCALAR, 8, format!("s_load_b256 {pointer}, off")),
            17 => self.define(SCALAR, 1, format!("s_bitset1_b32 {s}, {t}")),
            18 => {
                let loose = if self.target.has_feature(Feature::NullRegister) { 2 } else { 0 };
                let fields = format!("{{dmask=7 dim=2 loose_addresses={loose}}}");
                self.define(VECTOR, 3, format!("image_sample {image}, {buffer}, off, {address} {fields}"));
            }
            19 => {
                let (sum, carry) = (self.fresh(VECTOR), self.name(MASK));
                self.line(format!("{sum}, {carry} = v_add_co_u32 {a}, {b}"));
            }
            20 => self.whole_wave_region(&a, &pair),
            _ => self.define(SCALAR, 1, format!("v_readfirstlane_b32 {a}")),
        }
    }

    fn whole_wave_region(&mut self, single: &str, pair: &str) {
        let [w, x, y, z] = [VECTOR; 4].map(|class| self.name(class));
        self.line(format!("{w} = v_not_b32 {single} !whole_wave"));
        self.line(format!("[{x} {y}] = v_lshlrev_b64 {w}, {pair} !whole_wave"));
        self.line(format!("{z} = v_not_b32 {x}, {w} !tied|whole_wave"));
        self.define(VECTOR, 2, format!("v_lshlrev_b64 {w}, [{z} {y}]"));
        self.whole_wave.extend([w, x, y, z]);
    }

    fn region(&mut self, levels: usize) {
        for _ in 0..1 + self.below(3) {
            (0..self.below(8 << levels)).for_each(|_| self.inst());
            match self.below(4) {
                _ if levels == 0 => {}
                0 => self.uniform_if(levels - 1),
                1 => self.divergent_if(levels - 1),
                2 => self.repeat(levels - 1),
                _ => {}
            }
        }
    }

    /// The classes of a block's parameters on the lane graph and on the wave graph.
    fn signature(&mut self) -> [Vec<usize>; 2] {
        let [vectors, scalars, masks] =
            [VECTOR, SCALAR, MASK].map(|it| vec![it; self.below(self.pool_sizes[it].min(40))]);
        [vectors, [masks, scalars].concat()]
    }

    fn args(&mut self, classes: &[usize]) -> String {
        let args = classes
            .iter()
            .map(|&class| if self.below(16) == 0 { "undef".to_owned() } else { self.pick(class) });
        format!("({})", args.collect::<Vec<_>>().join(", "))
    }

    fn start_join(&mut self, signature: &[Vec<usize>; 2]) -> usize {
        let [lane, wave] =
            signature.each_ref().map(|it| it.iter().map(|&class| self.fresh(class)).collect::<Vec<_>>());
        self.start_block(format!("({}) wave({})", lane.join(", "), wave.join(", ")))
    }

    /// Returns its last block and its arguments. Its values do not outlive it.
    fn arm(&mut self, levels: usize, signature: &[Vec<usize>; 2]) -> (usize, [String; 2]) {
        let pools = self.pools.clone();
        self.start_block(String::new());
        self.region(levels);
        let args = signature.each_ref().map(|classes| self.args(classes));
        self.pools = pools;
        (self.blocks.len() - 1, args)
    }

    fn jump(&mut self, from: usize, to: usize, [lane, wave]: &[String; 2]) {
        self.append(from, format!("lane b{to}{lane}\nwave b{to}{wave}"));
    }

    fn scalar_test(&mut self) -> usize {
        let value = self.pick(SCALAR);
        self.line(format!("s_cmp_eq_u32 {value}, 0"));
        self.blocks.len() - 1
    }

    fn branch(&mut self, from: usize, otherwise: usize) {
        self.append(from, format!("lane b{0}, b{otherwise}\nwave b{0}, b{otherwise} if scc", from + 1));
    }

    fn uniform_if(&mut self, levels: usize) {
        let (top, signature) = (self.scalar_test(), self.signature());
        let arms = [self.arm(levels, &signature), self.arm(levels, &signature)];
        let join = self.start_join(&signature);
        self.branch(top, arms[0].0 + 1);
        arms.iter().for_each(|(last, args)| self.jump(*last, join, args));
    }

    fn divergent_if(&mut self, levels: usize) {
        let exec = self.target.by_wave_size("exec_lo", "[exec_lo exec_hi]");
        let (top, condition, saved) = (self.blocks.len() - 1, self.pick(MASK), self.name(MASK));
        let signature = [self.signature()[0].clone(), Vec::new()];
        self.line(format!("{saved} = {} {condition} !tail", self.mask_op("and_saveexec")));
        let (then_end, [then_args, _]) = self.arm(levels, &signature);
        let (skip, flow) = (self.start_block(String::new()), self.start_block(String::new()));
        self.line(format!("{exec} = {} {saved}, {exec} !tail\nwave b{}", self.mask_op("and_not1"), flow + 1));
        let (else_end, [else_args, _]) = self.arm(levels, &signature);
        self.line(format!("{exec} = {} {saved} !tail", self.mask_op("mov")));
        let join = self.start_join(&signature);
        self.append(top, format!("lane b{0}, b{1}\nwave b{skip}, b{0} if no_lanes", top + 1, flow + 1));
        self.append(then_end, format!("lane b{join}{then_args}\nwave b{flow}"));
        self.append(skip, format!("wave b{flow}"));
        self.append(else_end, format!("lane b{join}{else_args}\nwave b{join}"));
    }

    fn repeat(&mut self, levels: usize) {
        let signature = self.signature();
        let args = signature.each_ref().map(|classes| self.args(classes));
        self.loop_depth += 1;
        let header = self.start_join(&signature);
        self.jump(header - 1, header, &args);
        self.region(levels);
        let test = self.scalar_test();
        let (latch, args) = self.arm(0, &signature);
        self.jump(latch, header, &args);
        self.loop_depth -= 1;
        let exit = self.start_block(String::new());
        self.branch(test, exit);
    }
}
