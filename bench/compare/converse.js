/** The workload: a turn, its delegations in parallel, and a last turn. It imports nothing, so a workflow can run it. */
exports.converse = async (input, turn, delegate) => {
  const messages = [{ role: "user", content: input }];
  const plan = await turn(messages);
  return (await turn([...messages, plan, ...(await Promise.all(plan.tool_calls.map(delegate)))])).content;
};
