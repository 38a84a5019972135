import type { Assignment, Client, Options } from "./temper.js";

/** The client's methods that work before it has loaded. */
export interface Loader extends Pick<Client, "track" | "login" | "logout" | "consent"> {
  /** As the client's. The time that the client takes to load counts towards the timeout. */
  assign<Value = unknown>(experiment: string, fallback?: Value): Promise<Assignment<Value | undefined>>;
  /** The client with its other methods, once it has loaded. */
  client(): Client | undefined;
}

export function start(options: Options & { url: string }): Loader;
