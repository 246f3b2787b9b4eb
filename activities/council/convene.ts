import { openCouncil } from "../../db/queries/councils";
import type { Limits } from "../../domain/brakes/limits";
import { newCouncil } from "../../domain/council/schema";
import { councilLimits, toCharter } from "../../domain/council/settings";
import { builtIn, ToolError } from "../tools/tool";

export const conveneCouncil = builtIn({
  name: "convene_council",
  description: "Starts a costly debate of models, only if the user asks",
  // `deliverable` comes without the API's description of it.
  input: newCouncil
    .pick({ topic: true, stakes: true, mode: true })
    .extend({ deliverable: newCouncil.shape.deliverable.unwrap().optional() })
    .strip(),
  async run(input, { deps: { db, settings }, agent, step }) {
    // Where the request or an admin set a limit for this task, its council must not be a way round.
    const lowered = (Object.entries(agent.limits) as [keyof Limits, number][]).filter(
      ([name, value]) => typeof value === "number" && value !== settings.limits[name],
    );
    const own = councilLimits(settings);
    const id = await openCouncil(db, {
      userId: agent.userId,
      charter: toCharter(newCouncil.parse({ ...input, interactive: agent.interactive }), settings.council),
      limits: {
        ...own,
        ...Object.fromEntries(lowered.map(([name, value]) => [name, Math.min(value, own[name])])),
      },
      by: { taskId: agent.taskId, step },
    });
    if (!id) throw new ToolError("This task has already convened a council.");
    return JSON.stringify({ council: id });
  },
});
