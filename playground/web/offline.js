"use strict";

// The service worker. It keeps a copy of each file, which serves when the server does not.

/** @typedef {Event & { request: Request, waitUntil(done: Promise<unknown>): void, respondWith(answer: Promise<Response>): void }} WorkerEvent */

{
  const FILES = ["./", "index.html", "playground.js", "compiler.bin"].map(
    (name) => new URL(name, location.href).href,
  );
  const copies = () => caches.open(location.href);

  /** @type {(type: string, listener: (event: WorkerEvent) => void) => void} */
  const listen = (type, listener) => addEventListener(type, /** @type {EventListener} */ (listener));

  /** @type {(url: string) => Promise<Response>} It asks the server first, so that a new build shows at once. */
  const fetchAndKeep = async (url) => {
    const response = await fetch(url, { cache: "no-cache" }).catch(() => Response.error());
    if (!response.ok) return (await (await copies()).match(url)) ?? response;
    // A browser takes no redirected answer for a page, and some hosts redirect `index.html`.
    const direct = new Response(await response.blob());
    await (await copies()).put(url, direct.clone()).catch(() => {});
    return direct;
  };

  listen("install", (event) => event.waitUntil(Promise.all(FILES.map(fetchAndKeep))));
  listen("fetch", (event) => {
    const url = event.request.url.replace(/[?#].*/, "");
    if (FILES.includes(url)) event.respondWith(fetchAndKeep(url));
  });
}
