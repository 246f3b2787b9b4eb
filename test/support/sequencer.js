const { default: Sequencer } = require("@jest/test-sequencer");

const STARTS_PROCESSES = /\/test\/(crash|ship|console|cli|operations|watchdog)\//;

/** With no timings yet Jest goes by a file's size, and a run would end on one slow file with the other workers idle. */
module.exports = class extends Sequencer {
  sort(tests) {
    const isSlow = ({ path }) => Number(STARTS_PROCESSES.test(path));
    return super.sort(tests).toSorted((a, b) => isSlow(b) - isSlow(a));
  }
};
