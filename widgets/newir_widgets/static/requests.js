// The actions that wait for an answer. Answers come in any order, since each panel works on its own.

const WORKING = "<progress></progress>";
let lastSerial = 0;

class Requests {
  constructor(post, onChange) {
    this.post = post;
    this.onChange = onChange;
    this.waiting = new Map();
  }

  get lastSerial() {
    return lastSerial;
  }

  send(action) {
    this.waiting.set(++lastSerial, { action });
    this.post({ action, serial: lastSerial });
    this.onChange();
  }

  // The work ends as soon as it can. What has finished by then still comes.
  stop() {
    this.waiting.clear();
    this.post({});
    this.onChange();
  }

  // Returns the action that the patch ends, if there is one.
  receive({ serial, progress }) {
    const request = this.waiting.get(serial);
    if (request && progress) request.progress = progress;
    else this.waiting.delete(serial);
    this.onChange();
    return request?.action;
  }

  has(target, verb) {
    return [...this.waiting.values()].some(({ action }) => action[0] === target && (!verb || action[1] === verb));
  }

  // That of the target's own work, or else of the oldest.
  progress(target) {
    const working = [...this.waiting.values()].filter((request) => request.progress);
    return (working.find(({ action }) => action[0] === target) ?? working[0])?.progress ?? WORKING;
  }
}
