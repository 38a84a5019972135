// Stands in for Temper's client until that has loaded, so the page works and loses no event while Temper is down.
/** @type {typeof import("./loader.js").start} */
export function start({ url, timeout = 1000, ...options }) {
  /** @type {import("./temper.js").Client | undefined} */
  let client;
  /** @type {import("./temper.js").Call[]} */
  let calls = [["visit", [options.visitor]]];
  const base = new URL(url, document.baseURI).href.replace(/\/$/, ""), slot = "temper:calls:" + base, missed = new Set();
  // An import cannot be cut short, so a fetch goes first. One that failed is tried again only under a new name.
  /** @type {(tries: number) => Promise<unknown>} */
  const load = (tries) => fetch(base + "/temper.js", { signal: AbortSignal.timeout?.(1e4) }).then((got) => got.text())
    .then(() => import(`${base}/temper.js#${tries}`)).then(({ connect }) => (client = connect({ ...options, url: base, timeout }, calls)))
    .catch(() => setTimeout(load, Math.min(1000 * 2 ** tries, 3e4), tries + 1));
  const firstTry = load(0);
  /** @type {(method: "track" | "login" | "logout" | "consent") => (...args: any[]) => void} */
  const queued = (method) => (...args) => {
    if (client) return Reflect.apply(client[method], client, args);
    if (method == "consent") options.consent = args[0] ?? true;
    calls.push([method, args, { id: Math.random().toString(36).slice(2), time: new Date() }]);
    try {
      if (method == "consent" && !options.consent) Object.keys(localStorage).forEach((name) => /^temper(:|$)/.test(name) && localStorage.removeItem(name));
      if (!(options.consent ?? true) || Reflect.get(document, "prerendering")) return;
      localStorage[slot] = JSON.stringify([...JSON.parse(localStorage[slot] ?? "[]"), ...calls].slice(-1000));
      calls = [];
    } catch {}
  };
  return {
    track: queued("track"), login: queued("login"), logout: queued("logout"), consent: queued("consent"),
    client: () => client,
    async assign(experiment, fallback) {
      const deadline = performance.now() + timeout;
      await Promise.race([firstTry, new Promise((late) => setTimeout(late, timeout))]);
      if (client && !missed.has(experiment)) return client.assign(experiment, fallback, deadline - performance.now());
      missed.add(experiment);
      return { arm: null, value: fallback, counted: false };
    },
  };
}
