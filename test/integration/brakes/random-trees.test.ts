import fc from "fast-check";
import { held, NOTHING } from "../../support/database";
import {
  badKey,
  type Call,
  call,
  delegate,
  overloaded,
  type Reply,
  say,
  send,
  spawn,
  together,
  wait,
} from "../../support/model";
import { useButler } from "../../support/server";

const butler = useButler({ toml: { prices: { "openai/priced": { input: 0, output: 1000 } } } });

const move = fc.constantFrom("delegate", "spawn", "spawn", "spawn", "up", "down", "wait", "nonsense");
const turn = fc.oneof(
  { weight: 12, arbitrary: fc.array(move, { minLength: 1, maxLength: 4 }) },
  { weight: 3, arbitrary: fc.constantFrom("finish", "invalid", "overloaded", "drop") },
  { weight: 1, arbitrary: fc.constant("badKey") },
);
const scenario = fc.record({
  turns: fc.array(turn, { minLength: 25, maxLength: 40 }),
  cancelAtCall: fc.option(fc.integer({ min: 2, max: 20 }), { freq: 2 }),
  limits: fc.record({
    maxDepth: fc.integer({ min: 1, max: 2 }),
    maxRounds: fc.nat(2),
    maxPingPong: fc.nat(3),
    maxAgents: fc.integer({ min: 2, max: 8 }),
    maxModelCalls: fc.integer({ min: 5, max: 25 }),
    maxToolCalls: fc.integer({ min: 5, max: 50 }),
    maxCostUsd: fc.constantFrom(0.7, 1.5, 5),
  }),
});
const MAX_CONCURRENT = 4;

/** An instruction is `TASK/path`, so the model's server can tell each call's task and depth. */
function act(planned: string | string[] | undefined, { request, turn: count, body }: Call): Reply {
  const child = body.messages
    .map(({ content }) => /^\{"agent":"(.*)"\}$/.exec(content ?? "")?.[1])
    .findLast(Boolean);
  const path = (kind, index) => `${request}/${kind}${count}.${index}`;
  const moves = {
    delegate: (index) => delegate("research", path("round", index)),
    spawn: (index) => spawn("code", path("spawn", index)),
    up: () => send("parent", `chatter(${request})`),
    down: () => send(child ?? "nobody", `chatter(to ${child})`),
    wait,
    nonsense: () => call("nonsense"),
  };
  if (Array.isArray(planned)) return together(...planned.map((name, index) => moves[name](index)));
  const failures = {
    badKey: badKey(),
    overloaded: overloaded(),
    drop: { drop: true },
    invalid: { status: 400, error: { message: "Unsupported content" } },
  };
  return failures[planned ?? ""] ?? say("Done");
}

test.each([1, 2, 3])(
  "random agent trees with failures pass no limit and leave nothing held (seed %d)",
  async (seed) => {
    const scenarios = fc.sample(scenario, { seed, numRuns: 8 });
    const ids: Promise<string>[] = [];
    const callsOf = (index: number) =>
      butler.model.calls.filter(({ request }) => Number.parseInt(request) === index);
    const spent = scenarios.map(() => 0);
    let mostChildren = 0;
    butler.model.play(async (made) => {
      const index = Number.parseInt(made.request);
      const count = callsOf(index).length;
      mostChildren = Math.max(mostChildren, (await held(butler.db)).slots);
      if (count === scenarios[index]!.cancelAtCall)
        void ids[index]!.then((id) => butler.post(`/tasks/${id}/cancel`));
      const reply = act(scenarios[index]!.turns[count - 1], made);
      const output = made.body.max_completion_tokens ?? made.body.max_tokens;
      if (!reply.status && !reply.drop) spent[index]! += output / 1000;
      return { ...reply, usage: { input: 10, output } };
    });

    for (const [index, { limits }] of scenarios.entries()) {
      const body = {
        input: String(index),
        model: "openai/priced",
        limits: { ...limits, maxConcurrent: MAX_CONCURRENT, maxOutputTokens: 100 },
      };
      ids.push(butler.start(body).then(({ id }) => id));
    }
    const tasks = await Promise.all(ids.map(async (id) => butler.settled(await id)));

    for (const [index, { limits }] of scenarios.entries()) {
      const calls = callsOf(index);
      const agents = [...new Set(calls.map(({ request }) => request))].filter((path) => path.includes("/"));
      const chatter = [
        ...new Set(
          calls.flatMap(
            ({ request, turn: count, news }) =>
              news
                .join()
                .match(/chatter\(.*?\)/g)
                ?.map((text, nth) => `${text}|${request}|${count}|${nth}`) ?? [],
          ),
        ),
      ];
      expect(["completed", "failed", "cancelled"]).toContain(tasks[index]!.status);
      expect(calls.length).toBeLessThanOrEqual(limits.maxModelCalls);
      expect(agents.length).toBeLessThanOrEqual(limits.maxAgents);
      expect(Math.max(0, ...agents.map((path) => path.split("/").length - 1))).toBeLessThanOrEqual(
        limits.maxDepth,
      );
      expect(agents.filter((path) => /^\d+\/round[^/]*$/.test(path)).length).toBeLessThanOrEqual(
        limits.maxRounds,
      );
      expect(chatter.length).toBeLessThanOrEqual(limits.maxPingPong * agents.length);
      expect(spent[index]).toBeLessThanOrEqual(limits.maxCostUsd + 1e-9);
      expect(
        (await butler.steps(tasks[index]!.id)).filter(({ kind }) => kind === "tool").length,
      ).toBeLessThanOrEqual(limits.maxToolCalls);
    }
    expect(mostChildren).toBe(MAX_CONCURRENT);
    expect(await held(butler.db)).toEqual(NOTHING);
  },
);
