//! Writes the DAG as text, with each node's divergence bit.

use std::fmt;

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::text::to_text;

use super::{Dag, Kind, Node};

impl Dag {
    /// What `node` computes, without its operands.
    pub fn label(&self, node: Node) -> String {
        match self[node].kind {
            Kind::Op(op) => to_text(&op),
            Kind::Const(bits) if bits < 4096 => bits.to_string(),
            Kind::Const(bits) => format!("{bits:#x}"),
            Kind::Undef => "undef".to_owned(),
            Kind::Input(reg) => format!("input.{reg}"),
            Kind::Aperture(space) => format!("aperture.{space}"),
            Kind::Table(reg) => format!("table.{reg}"),
            Kind::FrameBase => "frame_base".to_owned(),
            Kind::Param => "param".to_owned(),
            Kind::Part(index) => format!("part.{index}"),
            Kind::AnyExt => "any_ext".to_owned(),
            Kind::MadWide { signed } => if signed { "smad_wide" } else { "umad_wide" }.to_owned(),
            Kind::Exit => "exit".to_owned(),
        }
    }

    fn write_node(&self, f: &mut fmt::Formatter, node: Node) -> fmt::Result {
        let bit = if self.is_divergent(node) { "divergent" } else { "uniform" };
        write!(f, "    {node}:{} {bit} = {}", self.ty(node), self.label(node))?;
        for (index, &arg) in self.args(node).iter().enumerate() {
            let is_literal = matches!(self[arg].kind, Kind::Const(_) | Kind::Undef);
            write!(
                f,
                "{} {}",
                if index > 0 { "," } else { "" },
                if is_literal { self.label(arg) } else { arg.to_string() }
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Dag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "dag")?;
        for &node in self.launch_values.iter().filter(|&&node| self.is_live(node)) {
            self.write_node(f, node)?;
            writeln!(f)?;
        }
        for (block, data) in &self.blocks {
            writeln!(f, "{block}:")?;
            for &node in self.nodes_of(block).iter().filter(|&&node| self.is_live(node)) {
                self.write_node(f, node)?;
                if self[node].kind == Kind::Exit {
                    data.successors.iter().try_for_each(|next| write!(f, " -> {next}"))?;
                }
                writeln!(f)?;
            }
        }
        Ok(())
    }
}
