import type { Client, Connection } from "./temper.js";

/** An OpenFeature hook, for `OpenFeature.addHooks`. */
export interface ExposureHook {
  after(context: unknown, details: { flagKey: string; flagMetadata?: Readonly<Record<string, unknown>> }): void;
  /** Sends the queued exposures now, and says whether none is left. */
  flush(): Promise<boolean>;
}

/** Reports an exposure when one of Temper's flags is read, once for each page, unit and flag. A page that has no client may give a connection. */
export function exposureHook(client: Client | Connection): ExposureHook;
