/**
 * What a program is run with.
 * @typedef {{ input: Uint8Array<ArrayBuffer>, args: string[], env: string[] }} Inputs
 */

/**
 * What the worker tells the page.
 * @typedef {object} Progress
 * @property {string} text What has come since the last report, on stdout and stderr.
 * @property {boolean} wasCut Whether that is only its end.
 * @property {Uint8Array<ArrayBuffer> | null} stdout The same of stdout, or null once all of it is too much to keep.
 * @property {{ status?: number, error: string, hasOverflowed?: boolean }} [ending]
 */

/** Runs in a worker, so that the page answers whatever the program does. */
function workInPage() {
  const REPORT_MILLISECONDS = 40;
  const MAX_STDOUT_BYTES = 64 << 20;

  /** @param {MessageEvent<Inputs & { code: BufferSource, maxChars: number, mayRestart: boolean }>} event */
  onmessage = ({ data: { code, input, args, env, maxChars, mayRestart } }) => {
    // A byte order mark is the program's output like any other.
    const decoders = [1, 2].map(() => new TextDecoder("utf-8", { ignoreBOM: true }));
    let [text, error, wasCut, nextReport] = ["", "", false, 0];
    let [stdout, held, printed, decoded] = [new Uint8Array(1 << 16), 0, 0, 0];

    /** @param {string} more */
    function append(more) {
      [text, error] = [text + error + more, ""];
      if (text.length > 2 * maxChars) [text, wasCut] = [text.slice(-maxChars), true];
    }

    // Stdout is decoded in batches, which is much faster than a line at a time.
    function catchUp() {
      if (decoded < held) append(decoders[0].decode(stdout.subarray(decoded, held), { stream: true }));
      decoded = held;
    }

    /** @param {Progress["ending"]} [ending] */
    function report(ending) {
      catchUp();
      const bytes = printed > MAX_STDOUT_BYTES ? null : stdout.slice(0, held);
      if (text || held || ending) postMessage({ text, wasCut, stdout: bytes, ending });
      [text, wasCut, held, decoded] = ["", false, 0, 0];
      nextReport = Date.now() + REPORT_MILLISECONDS;
    }

    const RESTART = Symbol("restart");
    /** @type {Streams} */
    const streams = {
      read(bytes) {
        const taken = input.subarray(0, bytes.length);
        bytes.set(taken);
        input = input.subarray(taken.length);
        return taken.length;
      },
      write(fd, bytes) {
        if (fd === 1) {
          if (held + bytes.length > stdout.length) {
            const larger = new Uint8Array(2 * (held + bytes.length));
            larger.set(stdout);
            stdout = larger;
          }
          stdout.set(bytes, held);
          [held, printed] = [held + bytes.length, printed + bytes.length];
        } else {
          catchUp();
          // Stderr goes with the output, but a last message that says why the program ended is its status.
          const message = decoders[1].decode(bytes, { stream: true });
          const mayBeLast = /^(trap|error): /.test(message);
          append(mayBeLast ? "" : message);
          if (mayBeLast) error = message;
        }
        if (Date.now() >= nextReport) report();
        return bytes.length;
      },
      // A module for a page sleeps for no time at each beat. Only a page that is served in a special way may block.
      sleep(milliseconds) {
        // The program has gone on, so that was no last message.
        if (error) append("");
        for (const end = performance.now() + milliseconds; ;) {
          if (Date.now() >= nextReport) report();
          if (performance.now() >= end) break;
        }
      },
      onOverflow() {
        if (mayRestart) throw RESTART;
      },
      isTerminal: (fd) => fd > 0,
      isFile: (fd) => fd === 0,
    };

    try {
      const status = runModule(code, streams, {
        args,
        env,
        random: (bytes) => crypto.getRandomValues(bytes),
      });
      catchUp();
      text += decoders[0].decode();
      if (status === 0) append("");
      report({ status, error });
    } catch (failure) {
      report({ error: String(failure), hasOverflowed: failure === RESTART });
    }
  };
}
