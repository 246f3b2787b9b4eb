import { say } from "../../support/model";
import { useButler } from "../../support/server";

const butler = useButler();

const outputSchema = {
  type: "object",
  properties: { days: { type: "integer", minimum: 1 } },
  required: ["days"],
  additionalProperties: false,
};
const run = (more = {}) => butler.run({ input: "How long?", outputSchema, ...more });

test("the answer comes as validated JSON, mended if it was wrapped and asked for again if it was wrong", async () => {
  butler.model.play({ butler: [say('{"days": 0}'), say('Here you are:\n```json\n{"days": 5,}\n```')] });

  expect(await run()).toMatchObject({ status: "completed", result: { days: 5 }, output: '{"days":5}' });
  expect(butler.model.calls[0]!.request).toContain(JSON.stringify(outputSchema));
  expect(butler.model.calls[1]!.news[0]).toContain("days: must be >= 1");
});

test("an answer that never fits, or is cut off, fails the task and says why", async () => {
  butler.model.play({
    butler: [{ text: '{"days": 1', finish: "length" }, say(""), say("Five."), say('{"nights": 4}')],
  });
  expect(await run()).toMatchObject({
    status: "failed",
    result: null,
    error: { code: "malformed_answer", message: expect.stringContaining("days") },
  });
});

test("a number that would be rounded is refused, in an answer and in metadata", async () => {
  butler.model.play({ butler: [say('{"id": 1234567890123456789}'), say('{"id": "1234567890123456789"}')] });
  expect((await run({ outputSchema: { type: "object" } })).result).toEqual({ id: "1234567890123456789" });
  expect(butler.model.calls[1]!.news[0]).toContain("1234567890123456789 can't be kept exactly");

  const { body } = await butler.request(
    "POST",
    "/tasks",
    '{"input": "Go", "metadata": {"ids": [1234567890123456789]}}',
  );
  expect(body.errors).toEqual([{ field: "metadata", message: expect.stringContaining("as a string") }]);
});

test("a task that a budget stops has no result", async () => {
  expect(await run({ limits: { maxModelCalls: 0 } })).toMatchObject({
    stoppedBy: "model_calls",
    result: null,
  });
});

test("a pattern that would backtrack for ever is checked like any other", async () => {
  butler.model.play({ butler: [say(`"${"a".repeat(60)}!"`), say('"aaa"')] });
  expect((await run({ outputSchema: { type: "string", pattern: "^(a+)+$" } })).result).toBe("aaa");
});

test.each([{ type: "integr" }, { type: "object", requird: ["a"] }, { $ref: "http://127.0.0.1:9/schema" }])(
  "the schema %j is a 400",
  async (schema) => {
    expect(await butler.request("POST", "/tasks", { input: "Go", outputSchema: schema })).toMatchObject({
      status: 400,
      body: { errors: [{ field: "outputSchema" }] },
    });
  },
);
