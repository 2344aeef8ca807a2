//! The structurer: any control flow as nested loops, blocks, ifs and switches.
//!
//! It walks the dominator tree, as in Ramsey's "Beyond Relooper". A block that one edge leads to is written
//! where that edge is, and any other follows the code of its immediate dominator. One that leaves a loop
//! follows the whole loop, so that loops hold little but their own blocks.
//!
//! ```text
//! test: branch %more, body, done           Loop(test)  Code(test)
//! body: branch %odd, left, next              If(not test)  Jump(Break)  End
//! left: jump next                    ->      Code(body)  If(body)  Code(left)  End
//! next: jump test                            Code(next)
//! done: ...                                End  Code(done) ...
//! ```
//!
//! The tree is a flat list of [`Step`]s in the order of writing, so nothing recurses on its depth. Each
//! reachable block comes once, no jump enters a construct, and the time taken is linear.

mod flags;
mod places;
mod step;
#[cfg(test)]
mod tests;
mod walk;

pub use step::{Flag, FlagTest, Jump, Jumps, Language, Step, Test};
pub use walk::steps;
