//! Functions that only pass values on: by tail calls that permute, add and drop arguments, and then as
//! several results. They compute nothing, so they keep references and the bits of a NaN.

use kir::ir::*;

use super::state::{Body, Generator, Parameter, Relay, Role, Routine};

impl Generator {
    /// Makes a chain from its end, where each link tail-calls the one made before it.
    pub fn add_relay(&mut self) {
        let mut results = Type::ALL.to_vec();
        results.extend((0..self.random.pick(&[0, 0, 0, 2, 8])).map(|_| self.any_type()));
        self.random.shuffle(&mut results);
        for _ in 0..self.random.between(1, 3) {
            let next = self.relay.take();
            // The types of what this link passes on, of which only those that come back need a parameter.
            let (passed, needed): (Vec<Type>, Vec<usize>) = match &next {
                Some(next) => {
                    (next.routine.params.iter().map(|param| param.ty).collect(), next.origins.clone())
                }
                None => (results.clone(), (0..results.len()).collect()),
            };
            let mut slots: Vec<_> = needed.iter().map(|&at| (passed[at], Some(at))).collect();
            slots.extend((0..self.random.pick(&[0, 0, 1, 4, 12, 20])).map(|_| (self.any_type(), None)));
            self.random.shuffle(&mut slots);
            let routine = Routine {
                id: self.module.functions.next_idx(),
                params: slots.iter().map(|&(ty, _)| Parameter { ty, role: Role::Unused }).collect(),
                results: results.clone(),
                steps: 8,
                ..Routine::entry()
            };
            self.body = Body::new(&format!("relay{}", routine.id.index()), &routine);
            let slot_of = |at: usize| slots.iter().position(|&(_, goal)| goal == Some(at));
            let value = |(at, &ty)| {
                slot_of(at).map_or_else(|| self.random.constant(ty).into(), |slot| Reg::new(slot).into())
            };
            let values: Vec<Operand> = passed.iter().enumerate().map(value).collect();
            let terminator = match &next {
                Some(next) => self.tail_call(&next.routine, values),
                None => Terminator::ret(values),
            };
            self.finish(terminator);
            self.relay = Some(Relay { routine, origins: needed.into_iter().filter_map(slot_of).collect() });
        }
    }

    /// The same value, after a trip through the relay if there is one.
    pub fn relayed(&mut self, value: Operand) -> Operand {
        let Some(Relay { routine, origins }) = self.relay.clone().filter(|_| !self.body.is_leaf) else {
            return value;
        };
        let (ty, types) = (self.type_of(value), &routine.results);
        let at = self
            .random
            .pick_any((0..types.len()).filter(|&at| types[at] == ty))
            .expect("it gives every type");
        let mut args: Vec<_> = routine.params.iter().map(|param| self.operand(param.ty)).collect();
        args[origins[at]] = value;
        let results = self.call(&routine, args);
        let other = self.random.pick(&results);
        self.observe(other);
        results[at]
    }

    pub fn relay_statement(&mut self) {
        let variable = self.random.pick(&self.body.variables);
        let value = self.value(self.type_of(variable), 1);
        let value = self.relayed(value);
        self.mov(variable, value);
    }
}
