//! Takes a host call's arguments apart, and does the calls that leave stdin and stdout alone.

use kir::Grants;
use kir::eval::Trap;
use kir::ir::{HostCall, Param};

use super::system::flags::*;
use super::system::{Errno, System};

#[derive(Default)]
pub struct Arguments<'m> {
    /// Those that are no part of a range.
    pub numbers: [i64; 3],
    /// The last range.
    pub bytes: &'m mut [u8],
    /// The one before it. That is always a path, and is copied since the two may overlap.
    first_path: Vec<u8>,
}

impl<'m> Arguments<'m> {
    /// `array` gives the array of the call's first or second range.
    pub fn new<M: ?Sized>(
        call: HostCall,
        args: &[i64],
        memory: &'m mut M,
        array: impl Fn(&mut M, usize) -> &mut [u8],
    ) -> Result<Self, Trap> {
        let (mut found, mut numbers, mut last_range) = (Self::default(), 0, None);
        let mut params = call.params().iter().zip(args);
        while let Some((&param, &arg)) = params.next() {
            if param != Param::Ptr {
                found.numbers[numbers] = arg;
                numbers += 1;
                continue;
            }
            let (_, &count) = params.next().expect("a count follows each `ptr`");
            let nth = usize::from(last_range.is_some());
            let end = (arg as u64).checked_add(count as u64);
            let end = end.filter(|&end| end <= array(memory, nth).len() as u64);
            let range = arg as usize..end.ok_or(Trap::IndexOutOfRange)? as usize;
            if let Some((_, path)) = last_range.replace((nth, range)) {
                found.first_path = array(memory, 0)[path].to_vec();
            }
        }
        if let Some((nth, range)) = last_range {
            found.bytes = &mut array(memory, nth)[range];
        }
        Ok(found)
    }
}

pub struct Host<'a> {
    pub grants: Grants,
    pub system: Box<dyn System + 'a>,
}

impl Host<'_> {
    pub fn call(&mut self, call: HostCall, arguments: Arguments) -> i64 {
        self.try_call(call, arguments).unwrap_or_else(|Errno(number)| -i64::from(number))
    }

    fn try_call(&mut self, call: HostCall, arguments: Arguments) -> Result<i64, Errno> {
        let Arguments { numbers: [a, b, c], bytes, first_path } = arguments;
        let (grants, system) = (&self.grants, &mut self.system);
        let index = usize::try_from(a).unwrap_or(usize::MAX);
        let done = |()| 0;
        let counted = |count: usize| count as i64;
        match call {
            HostCall::Arg => {
                Ok(deliver(grants.args.as_ref().and_then(|args| args.get(index)).ok_or(Errno::NOENT)?, bytes))
            }
            HostCall::Env => Ok(deliver(grants.env.get(index).ok_or(Errno::NOENT)?.as_bytes(), bytes)),
            HostCall::Dir => Ok(deliver(grants.dirs.get(index).ok_or(Errno::NOENT)?.name.as_bytes(), bytes)),
            HostCall::Clock if (0..2).contains(&a) => system.clock(a == 1),
            HostCall::Sleep => {
                system.sleep(a.max(0) as u64);
                Ok(0)
            }
            HostCall::Random => system.random(bytes).map(done),
            HostCall::Read => system.read(a, bytes).map(counted),
            HostCall::Write if a == 2 => system.write_errors(bytes).map(counted),
            HostCall::Write => system.write(a, bytes).map(counted),
            HostCall::Seek => system.seek(a, b, c),
            HostCall::Resize => system.resize(a, b).map(done),
            HostCall::Sync => system.sync(a).map(done),
            HostCall::Close => system.close(a).map(done),
            HostCall::Terminal => Ok(system.is_terminal(a).into()),
            HostCall::Open if are_sound(b) => system.open((a, bytes), b),
            HostCall::Stat if (0..6).contains(&b) => system.stat((a, bytes), b),
            HostCall::List => Ok(deliver(&system.list((a, &first_path))?, bytes)),
            HostCall::Mkdir => system.mkdir((a, bytes)).map(done),
            HostCall::Remove => system.remove((a, bytes)).map(done),
            HostCall::Rename => system.rename((a, &first_path), (b, bytes)).map(done),
            HostCall::Clock | HostCall::Open | HostCall::Stat => Err(Errno::INVAL),
        }
    }
}

/// Copies what fits, and gives the whole length.
fn deliver(text: &[u8], room: &mut [u8]) -> i64 {
    let count = text.len().min(room.len());
    room[..count].copy_from_slice(&text[..count]);
    text.len() as i64
}

fn are_sound(flags: i64) -> bool {
    let has = |any: i64| flags & any != 0;
    (0..64).contains(&flags)
        && has(READ | WRITE)
        && (has(CREATE) || !has(ONLY_IF_NEW))
        && (has(WRITE) || !has(EMPTY | APPEND))
}
