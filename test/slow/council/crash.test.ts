import { briefOf, meeting } from "../../support/council";
import { withApi } from "../../support/crash";
import { hang } from "../../support/model";
import { until } from "../../support/wait";

test("a meeting goes on after a kill -9 in its vote, and only the ballot in flight is asked for again", () => {
  const faults = [{ raw: hang() }];
  return withApi(
    meeting({ ballot: ({ you }) => (you.opposition ? faults.pop() : undefined) }),
    {},
    async (api) => {
      const doomed = await api.worker();
      const { id } = await api.post("/councils", { topic: "Leave", autoApprove: true, mode: "vote" });
      const spoken = async () =>
        (await api.db.query("select from agent_spawn_records where status = 'completed'")).length;
      await until(async () => faults.length === 0 && (await spoken()) === 8);
      await doomed.stop("SIGKILL");
      await api.worker();

      expect(await api.settled(id)).toMatchObject({ status: "completed", runs: [{ run: 1 }] });
      expect(api.model.calls.slice(9).map(briefOf)).toMatchObject([
        { form: "ballot", you: { role: "Critic" } },
        { form: "deliverable" },
      ]);
      expect(await api.get(`/councils/${id}`)).toMatchObject({
        outcome: "passed",
        score: 89,
        items: [{ rounds: [{ votes: [{}, {}, {}] }] }],
      });
    },
  );
});
