"""Functions for the torch adapter's `wrap` option. Each leaves torch.compile's flags alone."""

import torch

MODULES, GRAPHS = [], []


def recording(module):
    MODULES.append(module)
    return torch.compile(module, backend=lambda graph, inputs: GRAPHS.append(graph) or graph)


def wrong_when_long(graph, inputs):
    return lambda *values: [out + 1 if out.numel() > 16 else out for out in graph(*values)]


def miscompile(module):
    return torch.compile(module, backend=wrong_when_long)


def faithful(module):
    return torch.compile(module, backend="eager")


def crash(graph, inputs):
    raise RuntimeError("the compiler broke")


def crashing(module):
    return torch.compile(module, backend=crash)


def declining_rank_2(module):
    def backend(graph, inputs):
        if any(torch.is_tensor(value) and value.dim() == 2 for value in inputs):
            raise torch._dynamo.exc.SkipFrame
        return graph

    return torch.compile(module, backend=backend)


def suppressing(module):
    return torch._dynamo.config.patch(suppress_errors=True)(crashing(module).forward)


def limited(module):
    return torch._dynamo.config.patch(cache_size_limit=0)(faithful(module).forward)


def forced_eager(module):
    return torch.compiler.set_stance("force_eager")(faithful(module).forward)


def switched_off(module):
    return torch._dynamo.config.patch(disable=True)(faithful(module).forward)


def through_make_fx(module, example_inputs):
    from torch.fx.experimental.proxy_tensor import make_fx

    return make_fx(module)(*example_inputs)


def untraced(module):
    return module
