// The routes of `kubectl pawl ui`, and the JSON that they take and give.
//
// All is served under http://HOST:PORT/TOKEN/, so the page uses relative addresses, keeps its own
// place in the fragment, and never handles the token. Every string may come from a user or from
// the cluster, and must be shown as text. Times are Unix milliseconds.

export const routes = {
  /** GET: a `Session`. */
  session: "api/session",
  /**
   * POST a `WatchRequest`. The reply never ends, and each of its lines is a `Frame`. A browser opens
   * only six connections to a host, for all tabs together. So a tab has one watch for all that it
   * shows, replaces it when that changes, and closes it and any followed log while it is hidden.
   */
  watch: "api/watch",
  /** POST an `Action`: its `CommandLine`. It changes nothing. */
  command: "api/command",
  /** POST an `Action`: its `Outcome`. */
  act: "api/act",
  /** POST a `RetryAction`: its `RetryPlan`. It changes nothing. */
  retryPlan: "api/retry-plan",
  /** GET with a `LogQuery`. Each line of the reply is a `LogFrame`. */
  log: "api/log",
  /** GET with a `LogQuery`: the log's bytes, as a download. */
  logFile: "api/log-file",
  /**
   * GET with a `FileQuery`: the file's bytes, or a directory as a tar archive, always as a download
   * of type application/octet-stream. It takes seconds to begin, and breaks off if the hash is
   * wrong. To show an SVG image, give an <img> a data: address, which can never run a script.
   */
  file: "api/file",
} as const;

/** The body of every reply from `api/` whose status is not 200. A POST must be application/json. */
export interface Refusal {
  error: string;
}

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export interface Session {
  version: string;
  context: string;
  server: string;
  /** The one to show first. */
  namespace: string;
  readOnly: boolean;
}

// Watching

/** At most 64 queries, under keys of the page's choice. */
export type WatchRequest = Record<string, Query>;

/** Each query gets a frame once it has an answer, and another whenever that changes. */
export type Frame =
  | { type: "view"; key: string; view: Views[keyof Views] }
  | { type: "problem"; key: string; problem: Problem }
  /** Comes first, at each change, and every few seconds. Views keep their last state meanwhile. */
  | { type: "cluster"; connected: boolean; message: string | null; now: number };

export interface Problem {
  kind: "forbidden" | "notFound" | "notInstalled" | "invalid";
  message: string;
}

/** In a list, the namespace "" stands for all. */
export interface Queries {
  namespaces: object;
  runs: {
    namespace: string;
    /** Any of these. */
    phases?: string[];
    pipeline?: string;
    /** A selector, as for kubectl -l. */
    labels?: string;
    /** Each word must be in the name, the Pipeline or the cause, in any case. */
    text?: string;
    children?: boolean;
    offset?: number;
    /** 100 by default, and at most 1,000. */
    limit?: number;
  };
  /** A child run is opened by a query of its own. */
  run: { namespace: string; name: string };
  /** With `index`, one item of a fan-out. */
  step: { namespace: string; run: string; step: string; index?: number };
  /** The items from `from` up to but not including `to`, in at most `buckets` (10,000) parts. */
  itemMap: { namespace: string; run: string; step: string; from?: number; to?: number; buckets: number };
  itemTable: {
    namespace: string;
    run: string;
    step: string;
    /** An index into `columns`. Nulls come last. By default, the rows are in the items' order. */
    sort?: number;
    descending?: boolean;
    offset?: number;
    limit?: number;
  };
  pipelines: { namespace: string };
  pipeline: { namespace: string; name: string };
  environments: { namespace: string };
  environment: { namespace: string; name: string };
  queues: { namespace: string };
  queue: { namespace: string; name: string };
}

export interface Views {
  /** Only the session's own, if the user may not list them. Others may still be typed. */
  namespaces: { names: string[] };
  runs: RunList;
  run: Run;
  step: StepDetail;
  itemMap: ItemMap;
  itemTable: ItemTable;
  pipelines: { items: PipelineSummary[] };
  pipeline: Pipeline;
  environments: { items: EnvironmentSummary[] };
  environment: Environment;
  queues: { items: QueueSummary[] };
  queue: Queue;
}

export type Query = { [V in keyof Queries]: { view: V } & Queries[V] }[keyof Queries];

// What views share

export type Health = "idle" | "steady" | "active" | "good" | "attention" | "bad";

export interface Phase {
  /** Null for a step that has not been reached, and an object with no status yet. */
  name: string | null;
  health: Health;
}

/** In whole seconds. `start` is null before it begins, and `end` until it has ended. */
export interface Interval {
  start: number | null;
  end: number | null;
}

export interface Heading {
  namespace: string;
  name: string;
  phase: Phase;
}

/** An object that can be acted on. */
export interface Target extends Heading {
  uid: string;
}

/** Items that failed in the same way. */
export interface ErrorGroup {
  /** Such as "0-4,9". Past twenty ranges it ends in "...". */
  indexes: string;
  count: number;
  message: string;
  /** The first few, by their values, if it is a matrix. */
  cells: string | null;
}

/** One Why, and what to try against it. */
export interface Explanation {
  why: string | null;
  health: Health;
  errors: ErrorGroup[];
  remedies: string[];
  /** Only ever http or https. */
  logUrl: string | null;
  /** Whole command lines, which work as they stand. */
  commands: string[];
}

/** An input, an output or a param. */
export interface Value {
  name: string;
  /** As JSON, with each file as <file 1.5 MiB>. It is cut off after 4,000 bytes. */
  text: string;
  /** The first 100 files in it. */
  files: FileLink[];
}

export interface FileLink {
  /** Such as "plot" or "plot[3]". */
  name: string;
  isDirectory: boolean;
  size: number | null;
  /** For `FileQuery`, and not for showing. Null if it cannot be fetched from here. */
  address: string | null;
  /** Where it is, if Pawl has no copy. It is not to be requested. */
  url: string | null;
}

// Runs

export interface RunSummary extends Heading {
  createdAt: number;
  interval: Interval;
  endedSteps: number;
  /** 0 until it is known. */
  totalSteps: number;
  /** Of a failure or a wait; "" for none. */
  cause: string;
  pipeline: string | null;
}

export interface RunList {
  /** The newest comes first. */
  items: RunSummary[];
  /** How many pass the filters, and how many there are. */
  matching: number;
  total: number;
  /** By phase, of those that pass the other filters. */
  phases: Record<string, number>;
  /** Those that the runs name, for the filter. */
  pipelines: string[];
  /** False while a long list is still arriving. */
  complete: boolean;
}

export interface Run extends RunSummary {
  uid: string;
  hasEnded: boolean;
  suspended: boolean;
  cancelled: boolean;
  resumes: string | null;
  parent: { run: string; step: string; item: string | null } | null;
  labels: Record<string, string>;
  params: Value[];
  outputs: Value[];
  advice: Explanation[];
  /** Each stands after its dependencies. */
  steps: Step[];
  /** False if the definition is not known, and `steps` are only those that were reached. */
  hasEdges: boolean;
  criticalPath: string[];
  /** For a run that has ended. With an obstacle, it cannot be retried. */
  retry: { obstacle: string | null; templateHasChanged: boolean } | null;
}

/** What does not apply is left out, since a run may have thousands. */
export interface Step {
  name: string;
  /** "pod", "gate", "sleep", "workflow", "service" or "object"; null if it is not known. */
  kind: string | null;
  /** Indexes into `Run.steps`. */
  after: number[];
  phase: Phase;
  interval: Interval;
  attempts: number;
  cause?: string;
  template?: string;
  isFinally?: true;
  isCritical?: true;
  hasForEach?: true;
  isMatrix?: true;
  hasWhen?: true;
  hasRepeat?: true;
  hasLogs?: true;
  awaitsSignal?: true;
  question?: string;
  /** Of `repeat`, from 0. */
  turn?: number;
  addresses?: string[];
  /** Once it has fanned out. */
  items?: Items;
  /** Its child run, or of a fan-out the first three that have not succeeded. */
  children?: { name: string; item: string | null; phase: Phase }[];
}

export interface Items {
  total: number;
  succeeded: number;
  failed: number;
  skipped: number;
  running: number;
  /** Both are 0 while they are not known. */
  perSecond: number;
  leftMs: number;
  errors: ErrorGroup[];
}

export interface StepDetail {
  step: Step;
  /** With `index`: that item. `name` is its index, or a cell's values. */
  item: { index: number; name: string; state: ItemState } | null;
  /** The newest comes first; at most 200. Of a whole fan-out, those that still have an object. */
  attempts: Attempt[];
  /** `value` is null while it cannot be known. */
  inputs: { name: string; expression: string; value: Value | null }[];
  outputs: Value[];
  /** The step failed, and `outputs` are what it had written by then. */
  outputsArePartial: boolean;
  /** As YAML, with its template and the defaults applied. */
  definition: string;
  logUrl: string | null;
}

export interface Attempt {
  /** From 1, within its turn. With `index` and `turn`, it selects the log. */
  number: number;
  index: number | null;
  turn: number | null;
  item: string | null;
  /** At most one is set, and neither once the object is gone. */
  pod: string | null;
  childRun: string | null;
  phase: Phase;
  interval: Interval;
  cause: string;
  node: string | null;
  containers: string[];
}

/** "failed" includes items that were stopped, and "running" those that wait to be tried again. */
export type ItemState = "pending" | "running" | "succeeded" | "failed" | "skipped";

export interface ItemMap {
  total: number;
  from: number;
  to: number;
  /** Bucket i starts at the item `from + i * size`. */
  size: number;
  /** For each state, its count in each bucket. */
  counts: Record<ItemState, number[]>;
}

export interface ItemTable {
  total: number;
  offset: number;
  /** False past 100,000 items, where `sort` is passed over. */
  canSort: boolean;
  /** A matrix's names, or else "item"; then the outputs. */
  columns: { name: string; isOutput: boolean }[];
  /** A cell is null if it has no value yet. Its name is its column's. */
  rows: { index: number; state: ItemState; cells: (Value | null)[] }[];
}

// Pipelines, Environments and Queues

export interface PipelineSummary extends Target {
  suspended: boolean;
  activeRuns: number;
  nextTick: number | null;
  triggers: Trigger[];
  cause: string;
  /** The ten newest. */
  recent: { name: string; phase: Phase }[];
}

export type Trigger = { when: string | null } & (
  | { kind: "cron"; schedule: string; timeZone: string }
  | { kind: "upstream"; pipeline: string }
  | { kind: "join"; pipelines: string[]; key: string | null }
  | { kind: "webhook"; path: string }
);

export interface Pipeline extends PipelineSummary {
  advice: Explanation[];
  /** For the form that starts a run; null if it has no template. */
  params: Param[] | null;
  /** The rows of the grid. */
  steps: string[];
  /** Its columns: the 30 newest runs. `steps` has a phase for each row. */
  runs: (RunSummary & { steps: Phase[] })[];
  /** Keys of a join with which some upstreams have succeeded; the oldest comes first. */
  joins: { key: string; at: number | null; succeeded: string[]; awaited: string[] }[];
  backfill: {
    phase: Phase;
    from: string;
    to: string;
    message: string | null;
    ticks: number;
    succeeded: number;
    failed: number;
    skipped: number;
  } | null;
  workers: { state: string; ready: string } | null;
  dropped: { count: number; cause: string } | null;
}

export interface Param {
  name: string;
  /** "any" has no default to give it a type. A "file" cannot be set from the page. */
  type: "string" | "number" | "bool" | "list" | "object" | "file" | "any";
  required: boolean;
  /** As it would be typed after -p NAME=. */
  default: string | null;
}

export type EnvironmentState = "Standby" | "Deployed" | "Configured" | "Running";

export interface EnvironmentSummary extends Target {
  desiredState: string;
  /** The one under way, such as "configure". */
  transition: string | null;
  runNumber: number;
  ready: number;
  replicas: number;
  cause: string;
}

export interface Environment extends EnvironmentSummary {
  advice: Explanation[];
  params: Value[];
  roles: {
    name: string;
    ready: number;
    replicas: number;
    failures: number;
    isCritical: boolean;
    lastFailure: string | null;
    pods: { name: string; phase: Phase; isReady: boolean; node: string | null; cause: string }[];
  }[];
  /** In both, the newest comes first. */
  hookRuns: { hook: string; run: string; phase: Phase }[];
  runs: { number: number; interval: Interval; cause: string }[];
}

export interface QueueSummary extends Target {
  slots: number;
  used: number;
  waiting: number;
  suspended: boolean;
  cause: string;
}

export interface Queue extends QueueSummary {
  advice: Explanation[];
  holders: { run: string; key: string | null; slots: number }[];
  /** By priority and then by age; at most 1,000. */
  waiters: { run: string; key: string | null; slots: number; priority: number; createdAt: number }[];
}

// Actions. Each runs the plugin's own command. With --read-only, `act` is refused.

/** Values are text, as after -p NAME=. Give only those that the user has set. */
export type ParamTexts = Record<string, string>;

export interface RetryAction {
  action: "retry";
  namespace: string;
  uid: string;
  run: string;
  params?: ParamTexts;
  from?: string[];
  latest?: boolean;
}

/** For a step of a child run, `run` is that child's own name. An object without this `uid` is left alone. */
export type Action =
  | RetryAction
  | ({ namespace: string; uid: string } & (
      | { action: "run"; pipeline: string; params?: ParamTexts; name?: string }
      | { action: "approve" | "reject"; run: string; step: string; value?: string }
      | { action: "suspend" | "resume"; kind: "workflow" | "pipeline" | "queue"; name: string }
      | { action: "cancel"; run: string }
      | { action: "restart" | "skip"; run: string; step: string; index?: number }
      | { action: "setState"; environment: string; state: EnvironmentState }
      /** `mark` is the new spec.restart, such as the time in digits. */
      | { action: "restartEnvironment"; environment: string; mark: string }
    ));

export interface CommandLine {
  /** Quoted for a shell. */
  command: string;
}

/** A command that fails gives a `Refusal` with the status 422. */
export interface Outcome extends CommandLine {
  /** What the command printed. */
  message: string;
  warnings: string[];
  /** The new run of `run` and `retry`. */
  created: string | null;
}

export interface RetryPlan extends CommandLine {
  /** `would` is "reuse", "skip", "run", "resume" or "fail", perhaps with a count: "run 2 of 9". */
  steps: { step: string; would: string; why: string }[];
  warnings: string[];
}

// Logs and files

export interface LogQuery {
  namespace: string;
  run: string;
  /** By default all steps. */
  step?: string;
  index?: number;
  turn?: number;
  attempt?: number;
  container?: string;
  /** The last lines of each pod. */
  tail?: number;
  follow?: boolean;
  failed?: boolean;
  /** Whether each line starts with its step, item and attempt, as in "count[3]#2 | ". */
  prefix?: boolean;
}

export type LogFrame =
  /** A piece of the log, which may end within a line. */
  | { type: "text"; text: string }
  /** A line about the log, such as why there is none. */
  | { type: "note"; text: string }
  | { type: "end"; error: string | null };

export interface FileQuery {
  namespace: string;
  address: string;
}
