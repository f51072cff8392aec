//! Graphs in Graphviz's language. No name from the input appears in them, so nothing needs quoting.

use wavesmith_codegen::dag::{Dag, Kind, Node};
use wavesmith_codegen::{Snapshot, mir};

const DIVERGENT: &str = "#fbd9b5";
const UNIFORM: &str = "#cfe3f7";

pub(super) fn of_snapshot(snapshot: Snapshot<'_>) -> Vec<(&'static str, String)> {
    match snapshot {
        Snapshot::Dag(dag) => vec![("dag", dag_graph(dag))],
        Snapshot::Machine(function) if function.has_wave_graph() => {
            vec![
                ("lane-cfg", cfg(function, |block| &block.lane)),
                ("wave-cfg", cfg(function, |block| &block.wave)),
            ]
        }
        _ => Vec::new(),
    }
}

fn graph(body: &str) -> String {
    format!(
        "digraph {{\n  node [shape=box, style=filled, fillcolor=white, fontname=monospace, fontsize=10];\n{body}}}\n"
    )
}

/// Blocks where one lane's path forks are coloured by whether lanes may part ways there.
fn cfg(function: &mir::Function, links: fn(&mir::BlockData) -> &mir::Links) -> String {
    let mut reached = vec![false; function.blocks.len()];
    let mut body = String::new();
    for (block, data) in &function.blocks {
        // Only back edges go backwards, so one walk finds the blocks of this graph.
        if block != mir::Function::ENTRY && !reached[block.as_u32() as usize] {
            continue;
        }
        let code: String =
            data.insts.iter().map(|inst| mir::text::print_inst(function, inst) + "\\l").collect();
        let colour = match (data.lane.successors.len(), data.test) {
            (0 | 1, _) => "white",
            (_, mir::Test::Scc) if data.lane.successors == data.wave.successors => UNIFORM,
            _ => DIVERGENT,
        };
        body += &format!(
            "  {block} [label=\"{block}:\\l{}\", fillcolor=\"{colour}\"];\n",
            code.replace('"', "'")
        );
        for &next in &links(data).successors {
            reached[next.as_u32() as usize] = true;
            body += &format!("  {block} -> {next}{};\n", if next <= block { " [style=dashed]" } else { "" });
        }
    }
    graph(&body)
}

fn dag_graph(dag: &Dag) -> String {
    let (mut nodes, mut edges) = (String::new(), String::new());
    let mut add = |nodes: &mut String, node: Node| {
        let is_literal = |&arg: &Node| matches!(dag[arg].kind, Kind::Const(_) | Kind::Undef);
        let operands: Vec<_> = dag
            .args(node)
            .iter()
            .map(|arg| if is_literal(arg) { dag.label(*arg) } else { arg.to_string() })
            .collect();
        let label = format!("{node} = {} {}", dag.label(node), operands.join(", ")).replace('"', "'");
        let colour = if dag.is_divergent(node) { DIVERGENT } else { UNIFORM };
        *nodes += &format!("    {node} [label=\"{}\", fillcolor=\"{colour}\"];\n", label.trim_end());
        dag.args(node)
            .iter()
            .filter(|arg| !is_literal(arg))
            .for_each(|arg| edges += &format!("  {arg} -> {node};\n"));
    };
    dag.launch_values.iter().filter(|&&node| dag.is_live(node)).for_each(|&node| add(&mut nodes, node));
    for block in dag.blocks.keys() {
        nodes += &format!("  subgraph cluster_{block} {{\n    label=\"{block}\";\n");
        dag.nodes_of(block).iter().filter(|&&node| dag.is_live(node)).for_each(|&node| add(&mut nodes, node));
        nodes += "  }\n";
    }
    graph(&(nodes + &edges))
}
