//! Places a graph without cycles in layers, after Sugiyama. It gives the way of each edge, for a label to go on.

/// A vertex goes under the mean of its neighbours so many times, from above and from below in turn.
const SWEEPS: usize = 6;
const GAP: f64 = 14.0;

/// The middle of a node, or a point that an edge passes.
#[derive(Clone, Copy)]
pub struct Spot {
    pub x: f64,
    pub layer: usize,
}

pub struct Layers {
    pub nodes: Vec<Spot>,
    /// For each edge, a spot in each layer from its start to its end.
    pub ways: Vec<Vec<Spot>>,
}

/// Each edge leads to a later node, and they are in the order of their starts.
pub fn arrange(widths: &[f64], edges: &[(usize, usize)]) -> Layers {
    let mut spots: Vec<_> =
        depths(widths.len(), edges).into_iter().map(|layer| Spot { x: 0.0, layer }).collect();
    // A long edge takes a place in each layer that it crosses, so that it passes between the nodes.
    let mut ways = Vec::new();
    for &(from, to) in edges {
        let first = spots.len();
        spots.extend((spots[from].layer + 1..spots[to].layer).map(|layer| Spot { x: 0.0, layer }));
        ways.push([from].into_iter().chain(first..spots.len()).chain([to]).collect::<Vec<_>>());
    }
    let mut neighbours = vec![[Vec::new(), Vec::new()]; spots.len()];
    for step in ways.iter().flat_map(|way| way.windows(2)) {
        neighbours[step[1]][0].push(step[0]);
        neighbours[step[0]][1].push(step[1]);
    }
    let mut layers = vec![Vec::new(); spots.iter().map(|spot| spot.layer + 1).max().unwrap_or(0)];
    spots.iter().enumerate().for_each(|(vertex, spot)| layers[spot.layer].push(vertex));

    for side in (0..SWEEPS).map(|sweep| sweep % 2) {
        for layer in &layers {
            let wish = |&vertex: &usize| match &neighbours[vertex][side][..] {
                [] => (spots[vertex].x, vertex),
                others => {
                    (others.iter().map(|&other| spots[other].x).sum::<f64>() / others.len() as f64, vertex)
                }
            };
            let wishes = layer.iter().map(wish).collect();
            spread(wishes, widths, &mut spots);
        }
        layers.reverse();
    }
    let ways = ways.iter().map(|way| way.iter().map(|&vertex| spots[vertex]).collect()).collect();
    spots.truncate(widths.len());
    Layers { nodes: spots, ways }
}

/// A node lies just above the first that waits for it, or else just below the last that it waits for.
fn depths(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let mut depths = vec![0; count];
    edges.iter().for_each(|&(from, to)| depths[to] = depths[to].max(depths[from] + 1));
    for leaving in edges.chunk_by(|a, b| a.0 == b.0).rev() {
        depths[leaving[0].0] = leaving.iter().map(|&(_, to)| depths[to] - 1).min().unwrap_or(0);
    }
    depths
}

/// Puts the vertices of a layer side by side, on average where they wish to be.
fn spread(mut wishes: Vec<(f64, usize)>, widths: &[f64], spots: &mut [Spot]) {
    wishes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut free_from, mut excess) = (f64::MIN, 0.0);
    for &(wish, vertex) in &wishes {
        let half = widths.get(vertex).map_or(0.0, |width| width / 2.0);
        spots[vertex].x = wish.max(free_from + half);
        (free_from, excess) = (spots[vertex].x + half + GAP, excess + spots[vertex].x - wish);
    }
    wishes.iter().for_each(|&(_, vertex)| spots[vertex].x -= excess / wishes.len() as f64);
}
