export interface Connection {
  /** A client key. Keys of other roles are refused. */
  key: string;
  /** Where Temper is, with any path prefix. The default is where this module came from. */
  url?: string;
}

export interface Options extends Connection {
  /** Milliseconds after which `assign` gives its fallback. The default is 1000. */
  timeout?: number;
  /** An id for this visitor that the site has already, in place of a random one. */
  visitor?: string;
}

export interface Assignment<Value = unknown> {
  /** The arm's key, or null if Temper did not answer in time or has no such experiment. */
  arm: string | null;
  /** The arm's value, or the fallback if there is no arm or it has no value. */
  value: Value;
  /** Whether the unit counts for this arm. */
  counted: boolean;
}

export interface Client {
  /** The user's id after a login, and otherwise the visitor's. A server's events must carry it. */
  unit(): string;
  /** Gives the arm to show now, and reports the exposure. It never rejects, and repeats its answer while the page lives. */
  assign<Value = unknown>(experiment: string, fallback?: Value): Promise<Assignment<Value>>;
  /** Fetches arms for a later `assign`, and reports no exposure. */
  prefetch(...experiments: string[]): void;
  /** Queues an event. Events with the same `id` count once. */
  track(name: string, details?: { value?: number; id?: string | number }): void;
  /** Makes the visitor and the user one unit. It may be called on every page. */
  login(user: string | number): void;
  /** Starts a new visitor, if a user was logged in. */
  logout(): void;
  /** Sends what is queued now, and says whether nothing is left. */
  flush(): Promise<boolean>;
}

export function connect(options: Options): Client;

export interface Link {
  anonymous_id: string;
  user: string;
}

export interface Event {
  id: string | number;
  unit: string;
  name: string;
  value?: number;
  time: string;
}

/** Holds events and links until Temper has stored them. It is for the OpenFeature hook; pages use `connect`. */
export interface Outbox {
  post(path: string, body: object): Promise<any>;
  track(unit: string, name: string, details?: { value?: number; id?: string | number }): void;
  link(link: Link): void;
  /** Resolves to whether no link to the user is still unsent. */
  linked(user: string): Promise<boolean>;
  flush(): Promise<boolean>;
}

export function outbox(connection: Connection): Outbox;
