import { outbox } from "./temper.js";

/** @type {typeof import("./openfeature.js").exposureHook} */
export const exposureHook = (client) => {
  const out = "expose" in client ? client : outbox(client);
  const reported = new Set();
  return {
    flush: out.flush,
    // OpenFeature skips this stage after an error, when the page gets its own default and not the arm.
    after(_context, { flagKey, flagMetadata: { unit, counted } = {} }) {
      const exposure = `${flagKey} ${unit}`;
      if (counted === true && typeof unit === "string" && !reported.has(exposure)) {
        reported.add(exposure);
        out.expose(flagKey, unit);
      }
    },
  };
};
