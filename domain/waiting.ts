/** When an agent that waits for mail or children may go on. */

export interface LiveAgent {
  id: string;
  /** Its parent, if that spawned it. A delegated child and its parent cannot message each other. */
  spawnedBy: string | null;
  /** `mail` is a call to wait_for_agents; `children` is an agent that tried to finish. */
  waitsFor: "slot" | "mail" | "children" | "person" | null;
  unreadMessages: number;
  unreadReports: number;
}

export type WaitVerdict =
  | { kind: "read" }
  /** Nobody is left who could wake it. */
  | { kind: "alone" }
  | { kind: "deadlock" }
  /** `wake` must give up their own wait before anything can move. */
  | { kind: "wait"; wake: string[] };

function isDue(agent: LiveAgent, agents: LiveAgent[]): boolean {
  if (agent.unreadMessages > 0) return true;
  const hasChildren = agents.some(({ spawnedBy }) => spawnedBy === agent.id);
  return !hasChildren && (agent.unreadReports > 0 || agent.waitsFor === "children");
}

/** All who could wake the agent, directly or by waking each other. */
function circleOf(self: LiveAgent, agents: LiveAgent[]): LiveAgent[] {
  const circle = new Set([self]);
  for (const member of circle) {
    for (const other of agents)
      if (other.spawnedBy === member.id || other.id === member.spawnedBy) circle.add(other);
  }
  return [...circle];
}

/** `agents` are the live agents of the task, `self` among them, already marked as waiting. */
export function judgeWait(self: LiveAgent, agents: LiveAgent[], isFirstLook: boolean): WaitVerdict {
  if (isDue(self, agents)) return { kind: "read" };
  if (isFirstLook && self.waitsFor === "mail" && self.unreadReports > 0) return { kind: "read" };
  const circle = circleOf(self, agents);
  if (circle.length === 1) return { kind: "alone" };
  const isStuck = (agent: LiveAgent): boolean =>
    (agent.waitsFor === "mail" || agent.waitsFor === "children") && !isDue(agent, agents);
  if (!circle.every(isStuck)) return { kind: "wait", wake: [] };
  if (self.waitsFor === "mail") return { kind: "deadlock" };
  return { kind: "wait", wake: circle.filter(({ waitsFor }) => waitsFor === "mail").map(({ id }) => id) };
}
