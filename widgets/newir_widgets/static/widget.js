// The entry for anywidget. Until the kernel answers, it shows nothing and the still picture above it stays.

export default {
  render({ model, el }) {
    const workbench = new Workbench(el, (message) => model.send(message));
    const apply = (patch) => workbench.apply(patch);
    model.on("msg:custom", apply);
    workbench.send(["workbench", "hello"]);
    return () => model.off("msg:custom", apply);
  },
};
