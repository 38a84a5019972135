/** @import * as T from "./temper.js" */

const newID = () => crypto.getRandomValues(new Uint32Array(4)).reduce((id, n) => id + n.toString(36).padStart(7, "0"), "");

/** Storage may be blocked or full. @type {<R>(use: () => R) => R | undefined} */
const attempt = (use) => {
  try {
    return use();
  } catch {}
};

/** @type {typeof T.outbox} */
export const outbox = ({ key, url = new URL(".", import.meta.url).href }) => {
  url = url.replace(/\/$/, "");
  // Each item has its own slot, so tabs never overwrite each other.
  const prefix = `temper:${url}:`;
  /** @type {Map<string, T.Event | T.Link>} */
  const items = new Map();
  /** @type {Map<string, Promise<void>>} */
  const sending = new Map();
  let timer = 0, failures = 0;

  /** Rejects if a retry may help. @type {T.Outbox["post"]} */
  const post = async (path, data) => {
    const body = JSON.stringify(data);
    const response = await fetch(`${url}/v1/${path}?key=${key}`, {
      method: "POST", body, signal: AbortSignal.timeout?.(1e4),
      // Browsers let 64 KiB in all outlive a page.
      keepalive: path != "assignments" && body.length < 2e4,
    });
    const answer = response.status == 204 ? {} : await response.json();
    if (!response.ok || answer.rejected?.length || answer.unknown?.length) console.warn("Temper:", answer);
    if (!response.ok && ![400, 409, 413].includes(response.status)) throw answer;
    return answer;
  };

  const schedule = () => {
    timer ||= window.setTimeout(flush, Math.min(500 * 2 ** failures, 3e4) * (1 + Math.random()));
  };

  /** @type {(slots: string[], path: string, data: object) => void} */
  const send = (slots, path, data) => {
    const sent = post(path, data).then(() => {
      failures = 0;
      for (const slot of slots) {
        items.delete(slot);
        attempt(() => localStorage.removeItem(slot));
      }
    }, () => {
      failures++;
      schedule();
    }).then(() => slots.forEach((slot) => sending.delete(slot)));
    for (const slot of slots) sending.set(slot, sent);
  };

  const flush = async () => {
    clearTimeout(timer);
    timer = 0;
    const events = [];
    for (const [slot, item] of items) {
      if (sending.has(slot)) continue;
      if ("user" in item) send([slot], "links", item);
      else events.push(slot);
    }
    while (events.length) {
      const slots = events.splice(0, 100);
      send(slots, "events", { events: slots.map((slot) => items.get(slot)), sent_at: new Date() });
    }
    await Promise.all(sending.values());
    return !items.size;
  };

  /** @param {T.Event | T.Link} item */
  const add = (item) => {
    const slot = prefix + newID();
    if (items.size < 1000) attempt(() => localStorage.setItem(slot, JSON.stringify(item)));
    items.set(slot, item);
    if (document.hidden || "user" in item) flush();
    else schedule();
  };

  for (const slot of attempt(() => Object.keys(localStorage)) ?? []) {
    if (slot.startsWith(prefix)) attempt(() => items.set(slot, { ...JSON.parse(localStorage[slot]) }));
  }
  flush();
  for (const moment of ["pagehide", "visibilitychange", "online"]) addEventListener(moment, flush);

  return {
    post, flush, link: add,
    track: (unit, name, { value, id = newID() } = {}) => add({ id, unit, name, value, time: new Date().toISOString() }),
    async linked(user) {
      const unsent = () => [...items.values()].some((item) => "user" in item && item.user == user);
      if (unsent()) await flush();
      return !unsent();
    },
  };
};

/** @type {typeof T.connect} */
export const connect = (options) => {
  const out = outbox(options);
  /** @type {{visitor: string, user?: string}} */
  let held;
  let stored = true;
  /** @param {typeof held} next */
  const become = (next) => {
    stored = !!attempt(() => (localStorage.temper = JSON.stringify(next)));
    return (held = next);
  };
  /** Another tab may have logged in or out. @returns {typeof held} */
  const who = () => {
    const found = stored && attempt(() => JSON.parse(localStorage.temper));
    return found?.visitor ? (held = found) : held ?? become({ visitor: newID() });
  };
  if (options.visitor && options.visitor != who().visitor) become({ visitor: options.visitor });
  const unit = () => who().user ?? who().visitor;
  const logout = () => void (who().user && become({ visitor: newID() }));

  /** @type {Record<string, Promise<any>>} */
  const fetched = {};
  /** @type {typeof fetched} */
  const handed = {};
  /** @type {{unit: string, experiments: string[]} | undefined} */
  let asking;
  /** @type {Promise<any>} */
  let answer;
  /** Calls made together share a request. @param {string} experiment */
  const load = (experiment) => (fetched[`${experiment} ${unit()}`] ??= (async () => {
    if (asking?.unit != unit() || asking.experiments.length == 100) {
      const request = (asking = { unit: unit(), experiments: [] });
      // A user who asked before the link would get a second arm.
      answer = out.linked(request.unit).then((linked) => {
        if (asking == request) asking = undefined;
        return linked && out.post("assignments", request);
      }).catch(() => {});
    }
    asking.experiments.push(experiment);
    return (await answer)?.assignments?.find((/** @type {any} */ a) => a.experiment == experiment);
  })());

  return {
    unit, logout, flush: out.flush,
    prefetch: (...experiments) => experiments.forEach(load),
    async assign(experiment, fallback) {
      const got = await (handed[`${experiment} ${unit()}`] ??= Promise.race([
        load(experiment), new Promise((late) => setTimeout(late, options.timeout ?? 1000)),
      ]).then((got) => {
        if (got?.counted) out.track(got.unit, "$exposure:" + experiment);
        return got;
      }));
      return { arm: got?.arm ?? null, value: got?.value ?? fallback, counted: !!got?.counted };
    },
    track: (name, details) => out.track(unit(), name, details),
    login(id) {
      const user = String(id ?? "");
      if (!user || user == who().user) return;
      logout();
      out.link({ anonymous_id: become({ visitor: who().visitor, user }).visitor, user });
    },
  };
};
