import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { ERROR_CODES, failsCouncil, meaningOf, needsOperator, passesSoon } from "../../../domain/error-codes";

const DOC = path.join(__dirname, "../../../docs/errors.md");
const CODES = Object.keys(ERROR_CODES);
const having = (test: (code: string) => unknown) => CODES.filter(test).toSorted().join(" ");

const FAILS = {
  agent: "fails the agent; its parent gets an error result",
  task: "fails the whole task; a council's seat gets a substitute",
  council: "fails the whole task, a council too",
};
const RETRY = {
  soon: "tries again",
  call: "calls the model again",
  restart: "goes on in a new run",
  replay: "the watchdog replays the task",
};

function tables() {
  const requests = ["| Status | `code` | What to do |", "|---|---|---|"];
  const tasks = ["| `code` | What Butler does | What to do |", "|---|---|---|"];
  const others = ["| `code` | What to do |", "|---|---|"];
  for (const code of CODES) {
    const { status, fails, retry, advice } = meaningOf(code);
    const does = [fails && FAILS[fails], retry && RETRY[retry]].filter(Boolean).join("; ");
    const isOfTask = fails || (retry && retry !== "soon");
    if (status) requests.push(`| ${status} | \`${code}\` | ${advice} |`);
    if (isOfTask) tasks.push(`| \`${code}\` | ${does} | ${advice} |`);
    if (!status && !isOfTask) others.push(`| \`${code}\` | ${advice} |`);
  }
  return { requests, tasks, others };
}

test("docs/errors.md has the table's codes, and no others", () => {
  const written = readFileSync(DOC, "utf8");
  let expected = written;
  for (const [name, rows] of Object.entries(tables())) {
    expect(written).toContain(`<!-- ${name} -->\n`);
    expected = expected.replace(
      new RegExp(`(?<=<!-- ${name} -->\n)(\n(\\|.*\n)+)?`),
      `\n${rows.join("\n")}\n`,
    );
  }
  if (process.env.UPDATE_DOCS) writeFileSync(DOC, expected);
  expect(readFileSync(DOC, "utf8")).toBe(expected);
});

test.each([
  [400, "invalid_json invalid_request"],
  [401, "unauthorized"],
  [403, "forbidden forbidden_host forbidden_origin"],
  [404, "model_not_found not_found"],
  [405, "method_not_allowed"],
  [409, "already_exists in_use memory_full not_replayable read_only request_closed session_busy"],
  [409, "too_many_files too_many_schedules"],
  [413, "body_too_large"],
  [415, "unsupported_encoding unsupported_file_type"],
  [422, "idempotency_key_reused unreadable_file"],
  [429, "too_many_requests too_many_tasks"],
  [500, "internal_error"],
  [503, "database_unavailable not_ready starting wrong_master_key"],
])("%i is still the status of %s, as in the first release", (status, codes) => {
  for (const code of codes.split(" ")) expect([code, meaningOf(code).status]).toEqual([code, status]);
});

test("what is retried, and how far a failure reaches", () => {
  expect(having((code) => !needsOperator(code))).toBe(
    "cancelled context_overflow empty_answer invalid_request malformed_answer model_refused stuck terminated",
  );
  expect(having(failsCouncil)).toBe("database_refused internal_error step_crashed task_closed");
  expect(having(passesSoon)).toBe(
    "database_unavailable lease_lost no_server starting too_many_requests worker_shutdown",
  );
  expect(having((code) => meaningOf(code).retry === "replay")).toBe("provider_down workflow_ended");
  expect(having((code) => meaningOf(code).retry === "restart")).toBe("reset run_lost workflow_changed");
});

test.each(["of_a_later_version", "constructor", ""])("the unknown code %j needs an operator", (code) => {
  expect([needsOperator(code), passesSoon(code), meaningOf(code).status]).toEqual([true, false, undefined]);
});
