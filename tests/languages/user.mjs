import instantiate from "./m.mjs";

const reason = (call, ...args) => {
  try {
    call(...args);
  } catch (error) {
    return error.name === "Trap" ? error.message.replace("trap: ", "") : error.message;
  }
};
const make = () => {
  const twice = (x, half) => {
    if (x === 0) throw new Error("no zeros");
    if (x === 1) own.forever();
    if (x === 2) throw new RangeError("the import's own");
    return BigInt((x / half) * 100 + own.next());
  };
  const own = instantiate({ env: { twice } });
  return own;
};
const say = (...values) => console.log(values.join(" "));
const text = (instance) => new TextDecoder().decode(instance.memory.bytes.subarray(8, 13));

if (reason(instantiate) !== 'nothing supplies the import "twice" of "env"') throw new Error("it needs no import");
const [a, b] = [make(), make()];
a.next();
say(a.next(), b.next(), a.answer());
say(reason(a.poke_then_trap));
say(text(a), text(b), a.memory.bytes[65532]);
say(a.malloc(99), a.malloc(1), a.memory.bytes.length);
a.memory.bytes[6553599] = 254;
say(a.peek(6553599), reason(b.peek, 65536));
say(b.ask(-4), reason(b.ask, 0));
say(reason(b.ask, 1));
say(...a.split(-5n));
say(reason(a.quit), a["a\"]] */ '\\\n\0ü"]());
say(reason(b.ask, 2));
