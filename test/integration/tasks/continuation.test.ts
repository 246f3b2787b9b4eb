import { joinParts } from "../../../domain/agent/continuation";
import { call, say } from "../../support/model";
import { useButler } from "../../support/server";

const cut = (text: string) => ({ text, finish: "length" });
const WRITTEN = "We leave on Monday. On the second day we walk from the harbour to the old";

test.each([
  ["its last words", "day we walk from the harbour to the old town."],
  ["its last sentence", "\nOn the second day we walk from the harbour to the old town."],
  ["all of it", `${WRITTEN} town.`],
  ["nothing", " town."],
])("a model that repeats %s gives the same answer", (_, reply) => {
  expect(joinParts(WRITTEN, reply)).toBe(`${WRITTEN} town.`);
});

describe("an answer that reaches the output cap", () => {
  const butler = useButler();
  const outputSchema = { type: "object", properties: { days: { type: "array" } }, required: ["days"] };

  test("is continued from the words that the model is asked to repeat", async () => {
    const goOn =
      (more: string) =>
      ({ news }) =>
        news[0].split("\n").at(-1) + more;
    butler.model.play({
      butler: [
        cut(WRITTEN),
        (made) => cut(goOn(" town, and then")(made)),
        (made) => say(goOn(" home.")(made)),
      ],
    });
    expect(await butler.run("Go")).toMatchObject({
      output: `${WRITTEN} town, and then home.`,
      truncated: false,
    });
  });

  test("is marked as truncated after three more calls", async () => {
    butler.model.play(({ turn }) => cut(`${turn};`));
    const task = await butler.run("Go");

    expect(task).toMatchObject({ output: "1;2;3;4;\n\n[Cut off at the output limit.]", truncated: true });
    expect((await butler.allEvents(task.id)).at(-1)).toMatchObject({ truncated: true });
  });

  test("is not asked for again when the model only repeats itself", async () => {
    butler.model.play({ butler: cut("Day one") });
    expect(await butler.run("Go")).toMatchObject({ truncated: true, usage: { modelCalls: 2 } });
  });

  test.each(["", "<think>Hm.</think>"])("is marked as truncated when the rest is %j", async (rest) => {
    butler.model.play({ butler: [cut("Day one, and th"), say(rest)] });
    expect(await butler.run("Go")).toMatchObject({
      output: "Day one, and th\n\n[Cut off at the output limit.]",
      truncated: true,
    });
  });

  test("is kept, and marked, when a budget refuses the rest", async () => {
    butler.model.play({ butler: [cut("Day one, "), cut("day two")] });
    expect(await butler.run({ input: "Go", limits: { maxModelCalls: 2 } })).toMatchObject({
      output: expect.stringContaining("Day one, day two"),
      stoppedBy: "model_calls",
      truncated: true,
    });
  });

  test("is a preamble if the model goes on with a tool call", async () => {
    butler.model.play({ butler: [cut("Let me"), call("calculate", { expression: "1+1" }), say("Two.")] });
    expect((await butler.run("Go")).output).toBe("Two.");
  });

  test("is checked against outputSchema as a whole, and asked for again if its parts don't meet", async () => {
    butler.model.play({ butler: [cut('{"days": [1, 2'), say(", 3]}")] });
    expect((await butler.run({ input: "Go", outputSchema })).result).toEqual({ days: [1, 2, 3] });

    butler.model.play({ butler: [cut('{"days": [1, 2'), say("4]"), say('{"days": []}')] });
    expect((await butler.run({ input: "Go", outputSchema })).result).toEqual({ days: [] });
  });
});
