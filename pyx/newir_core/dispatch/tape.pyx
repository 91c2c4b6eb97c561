"""The tape: a node for each op that a gradient must pass, and the walk back along them.

It serves traces too. There the gradient ops are appended to the program instead of being computed.
"""

cimport cython
from cpython.contextvars cimport get_value

from newir_core.dispatch.layout cimport contiguous
from newir_core.dispatch.tensor cimport Tensor, copy_of, edge_of, overwrite, twin_of
from newir_core.dispatch.tracer cimport current_trace, is_grad_enabled

from contextvars import ContextVar
from functools import partial
from heapq import heappop, heappush
from operator import attrgetter

from newir_core.dispatch.tracer import GradMode
from newir_core.ir.operand import METHODS
from newir_core.utils.errors import GradientError

cdef Py_ssize_t next_sequence = 0
cdef object packing = ContextVar("newir_packing", default=None)
# None, or the functions that pack each eager tensor that is saved, and unpack it again.
PACKING = packing


@cython.trashcan(True)
@cython.auto_pickle(False)
cdef class Node:
    """`edges` say where each operand's gradient goes: to a (node, port) pair, or nowhere. `types` are the results'.

    `hooks` has, for a port, the functions that see and may replace its gradient.
    """

    def __cinit__(self):
        global next_sequence
        next_sequence += 1
        self.sequence, self.edges = next_sequence, []

    cpdef connect(self, list operands, list results):
        cdef Tensor result
        for operand in operands:
            is_differentiable = isinstance(operand, Tensor) and (<Tensor>operand)._layout.is_differentiable
            self.edges.append(edge_of(<Tensor>operand) if is_differentiable else None)
        self.types = [result._layout.type for result in results]
        for port, result in enumerate(results):
            if result._layout.is_differentiable:
                result._edge = self, port

    cpdef list gradients(self, list grads, tuple needs):
        """One for each operand, or None where `needs` is false. A result that nothing used has None in `grads`."""
        raise NotImplementedError

    cpdef release(self):
        """Free what only `gradients` needs."""


cdef class JointNode(Node):
    """Stands for many ops, so that one of its results may be computed from another.

    It is one step of the walk, unless such a result's gradient is looked at. That port is then `cut`: its gradient is
    complete, and nothing more flows into it.
    """

    def inner_ports(self):
        """Those that other results are computed from, newest first."""
        raise NotImplementedError

    def gradient_at(self, port, grads, cut):
        """All that reaches one of the inner ports, or None."""
        raise NotImplementedError

    def gradients_past(self, grads, needs, cut):
        raise NotImplementedError

    cpdef list gradients(self, list grads, tuple needs):
        return self.gradients_past(grads, needs, ())


@cython.final
cdef class Leaf(Node):
    """Where a tensor's gradient ends up. One that was cleared `is_zero`, and takes no memory until it is read."""

    cdef public Tensor grad
    cdef public bint is_zero
    cdef public object shown

    cpdef accumulate(self, Tensor grad):
        presence = presence_for(grad)
        if presence is not None:
            presence.note_arrival(self, grad)
        self.assign(copy_of(grad) if self.grad is None else add(self.grad, grad), False)

    cpdef assign(self, Tensor grad, bint is_zero):
        """As in Paddle, a user who holds the tensor that was `shown` sees it grow and be cleared, unless on a tape."""
        cdef Tensor held = None if self.shown is None else self.shown()
        if held is not None and (grad is not None or is_zero):
            new = METHODS["_zeros_like"](held) if grad is None else grad
            if edge_of(held) is None and edge_of(new) is None and held._layout.type is new.type:
                overwrite(held, new)
                grad = None if grad is None else held
        self.grad, self.is_zero, self.shown = grad, is_zero, self.shown if grad is held else None


@cython.final
cdef class Packed:
    cdef object content, unpack, type
    cdef tuple edge

    def __init__(self, Tensor tensor, pack, unpack):
        self.unpack, self.edge, self.type = unpack, tensor._edge, tensor._layout.type
        tensor._edge = None
        with GradMode(False):
            self.content = pack(tensor)

    cdef Tensor restore(self):
        unpacked = self.unpack(self.content)
        if not isinstance(unpacked, Tensor) or unpacked.type is not self.type:
            raise GradientError(f"the unpack hook must give back a {self.type}, not {unpacked!r}")
        cdef Tensor tensor = copy_of(unpacked)
        tensor._edge = self.edge
        return tensor


@cython.final
cdef class Saved:
    """Operands and results as they were, for a gradient. It holds no result itself, which would make a cycle."""

    def __init__(self, operands):
        cdef Saved saved = save(operands, [], None)
        self.operands, self.results, self.versions = saved.operands, saved.results, saved.versions
        self.holds_tensors = saved.holds_tensors

    cpdef list restore(self, Node node, str name):
        """The operands and then the results. While ops are recorded, they are back in their places on the tape."""
        cdef Tensor tensor
        if self.operands is None:
            raise GradientError(
                f"backward has already passed through {name} and freed what it saved; "
                "pass retain_graph=True the first time"
            )
        cdef list values = self.operands + self.results
        for position, value in enumerate(values):
            if type(value) is Packed:
                values[position] = (<Packed>value).restore()
            elif type(self.versions[position]) is tuple:
                root, version = self.versions[position]
                refuse = partial(refuse_if_read, node, name, values, position, len(self.operands))
                root.trace.note_restored(root, version, refuse)
            elif isinstance(value, Tensor) and (<Tensor>value)._storage.version != self.versions[position]:
                raise changed_error(name, value, position, len(self.operands))
        if is_grad_enabled():
            for port, value in enumerate(values[len(self.operands):]):
                if isinstance(value, Tensor) and (<Tensor>value)._layout.is_differentiable:
                    values[len(self.operands) + port] = tensor = twin_of(value)
                    tensor._edge = node, port
        return values

    def release(self):
        if self.holds_tensors:
            self.operands = self.results = None


def changed_error(str name, tensor, Py_ssize_t position, Py_ssize_t operand_count):
    role = f"operand {position}" if position < operand_count else "result"
    return GradientError(
        f"{name} saved its {role}, a {tensor.type}, for backward, and it has since been changed in place; "
        "change a clone() instead"
    )


cdef tuple read_eagerly(OpNode node, list values):
    """A trace saves everything. Which of that eager code would have saved is only worked out when it matters."""
    return node.bound.values_read(values, tuple([edge is not None for edge in node.edges]))


cdef off_tape(value):
    if not isinstance(value, Tensor):
        return value
    cdef Tensor twin = twin_of(value)
    twin._edge = None
    return twin


def refuse_if_read(Node node, str name, list values, Py_ssize_t position, Py_ssize_t operand_count):
    if not isinstance(node, OpNode) or read_eagerly(node, values)[position]:
        raise changed_error(name, values[position], position, operand_count)


cdef Saved save(list operands, list results, tuple kept):
    """Of a tensor that is not `kept`, only the type stays. None keeps all."""
    cdef Saved saved = Saved.__new__(Saved)
    cdef Tensor tensor, twin
    cdef Py_ssize_t position, count = len(operands)
    cdef list values = operands + results
    saved.versions = [0] * len(values)
    for position in range(len(values)):
        if not isinstance(values[position], Tensor):
            continue
        tensor = <Tensor>values[position]
        if kept is not None and not kept[position]:
            values[position] = tensor._layout if tensor._layout.is_contiguous else contiguous(tensor._layout.type)
            continue
        # A program's values never change, so a trace keeps the old one, and watches the tensor's own storage.
        values[position] = twin = twin_of(tensor) if tensor._storage.trace is None else copy_of(tensor)
        twin._edge = edge_of(tensor) if position < count else None
        saved.versions[position] = twin._storage.version
        if tensor._storage.trace is None:
            saved.holds_tensors, hooks = True, get_value(packing)
            if hooks is not None:
                values[position] = Packed(twin, *hooks)
        elif get_value(packing) is None:
            saved.versions[position] = tensor._storage.trace.note_saved(tensor, twin)
    saved.operands, saved.results = values[:count], values[count:]
    return saved


@cython.final
cdef class OpNode(Node):
    cpdef list gradients(self, list grads, tuple needs):
        cdef list values = self.saved.restore(self, self.bound.op.name)
        if is_grad_enabled() and isinstance(values[-1], Tensor) and (<Tensor>values[-1])._storage.trace is not None:
            values = [x if is_read else off_tape(x) for x, is_read in zip(values, read_eagerly(self, values))]
        return self.bound.gradients(values, grads, needs)

    def check_saved(self):
        """Refuse what `gradients` would, and compute nothing."""
        self.saved.restore(self, self.bound.op.name)

    cpdef release(self):
        self.saved.release()

    def __repr__(self):
        return f"<{self.bound.op.name}_grad>"


cdef Tensor as_tensor(result):
    return result if isinstance(result, Tensor) else current_trace().handle(result)


cdef inline presence_for(Tensor grad):
    """None unless its trace has gradients that some runs lack."""
    trace = grad._storage.trace
    return trace.presence if trace is not None and trace.presence.flags else None


cdef Tensor made_of(Tensor grad, tuple parts):
    presence = presence_for(grad)
    if presence is not None:
        presence.mark(grad, presence.either(parts))
    return grad


cdef Tensor add(Tensor a, Tensor b):
    return made_of(as_tensor(METHODS["add"](a, b)), (a, b))


cdef set nodes_leading_to(set targets, edges):
    """Those behind `edges` that a gradient must pass to reach one of the edges in `targets`."""
    cdef Node node
    cdef set seen = set(), useful = set()
    cdef list pending = list(edges)
    while pending:
        edge = pending.pop()
        if edge is not None and edge[0] not in seen:
            seen.add(edge[0])
            pending += (<Node>edge[0]).edges
    for edge in targets:
        if edge is not None and isinstance(edge[0], JointNode) and edge[1] in edge[0].inner_ports():
            useful.add(edge[0])
    for node in sorted(seen, key=attrgetter("sequence")):
        for edge in node.edges:
            if edge is not None and (edge in targets or edge[0] in useful):
                useful.add(node)
    return useful


@cython.final
cdef class Walk:
    """Visits the newest node first, so that all of a result's gradients have arrived before its node runs."""

    cdef dict arrived, found
    cdef list queue
    cdef set useful, barriers, cut
    cdef object presence

    cdef bint wants(self, tuple edge) except -1:
        if edge is None or (self.barriers and edge in self.barriers):
            return False
        return self.found is None or edge in self.found or edge[0] in self.useful

    cdef send(self, tuple edge, Tensor grad):
        cdef Node node = edge[0]
        cdef list grads = self.arrived.get(node)
        if grads is None:
            grads = self.arrived[node] = [None] * (1 if node.types is None else len(node.types))
            heappush(self.queue, (-node.sequence, node))
        port = edge[1]
        grads[port] = grad if grads[port] is None else add(grads[port], grad)

    cdef call_hooks(self, Node node, list grads, port):
        if grads[port] is not None and (node, port) not in self.cut:
            for hook in list(node.hooks[port].values()):
                replacement = hook(grads[port])
                if replacement is not None:
                    replacement, presence = as_tensor(replacement), presence_for(grads[port])
                    if presence is not None:
                        replacement = presence.only_if(presence.flags.get(grads[port]), replacement)
                    grads[port] = replacement

    cdef tuple complete_inner_ports(self, node, list grads):
        """Those whose gradient is wanted, hooked or barred. Returns these ports."""
        cdef tuple cut = ()
        for port in node.inner_ports():
            edge, is_hooked = (node, port), bool(node.hooks and node.hooks.get(port))
            if edge in self.barriers:
                cut += (port,)
            elif is_hooked or (self.found is not None and edge in self.found):
                grads[port] = node.gradient_at(port, grads, cut)
                cut += (port,)
                if is_hooked:
                    self.call_hooks(node, grads, port)
        return cut

    cdef visit(self, Node node, bint retain_graph):
        cdef list grads = self.arrived.pop(node)
        cdef tuple cut = self.complete_inner_ports(node, grads) if isinstance(node, JointNode) else ()
        if node.hooks:
            for port in node.hooks:
                if port not in cut:
                    self.call_hooks(node, grads, port)
        if self.found is not None:
            for port, grad in enumerate(grads):
                if grad is not None and (node, port) in self.found:
                    self.found[node, port] = grad
                    if (node, port) in self.cut:
                        grads[port] = None
            if self.cut and all([grad is None for grad in grads]):
                return
        if isinstance(node, Leaf):
            if self.found is None:
                (<Leaf>node).accumulate(grads[0])
            return
        cdef tuple needs = tuple([self.wants(edge) for edge in node.edges])
        if True not in needs:
            return
        if self.presence is not None and self.presence.flags:
            found = self.presence.pass_through(node, grads, needs)
        else:
            found = node.gradients_past(grads, needs, cut) if cut else node.gradients(grads, needs)
        for edge, need, grad in zip(node.edges, needs, found):
            if need and grad is not None:
                self.send(edge, grad)
        if not retain_graph:
            node.release()


def visit_last(Leaf leaf not None):
    """Let every backward pass come to this leaf after all other nodes, so that its hooks see the finished gradients."""
    leaf.sequence = -abs(leaf.sequence)


def backward(edges, seeds, wanted=None, bint retain_graph=False, bint create_graph=False, barriers=(), cut=()):
    """Send each seed back along its edge. The gradients add up in the leaves, or those of `wanted` are returned.

    Nothing passes `barriers`. At an edge that is `cut`, another walk calls the hooks and does the other half: if the
    edge is wanted its gradient ends there, and otherwise it takes only its seed.
    """
    cdef Walk walk = Walk.__new__(Walk)
    walk.arrived, walk.queue, walk.barriers, walk.cut = {}, [], set(barriers), set(cut)
    trace = current_trace()
    walk.presence = None if trace is None else trace.presence
    if wanted is not None:
        walk.found, walk.useful = dict.fromkeys(wanted), nodes_leading_to(set(wanted), edges)
    with GradMode(create_graph):
        for edge, seed in zip(edges, seeds):
            if walk.wants(edge):
                walk.send(edge, seed)
        walk.barriers |= walk.cut.difference(wanted or ())
        while walk.queue:
            walk.visit(heappop(walk.queue)[1], retain_graph)
        found = [walk.found[edge] for edge in wanted or ()]
        return [None if grad is None else made_of(copy_of(grad), (grad,)) for grad in found]
