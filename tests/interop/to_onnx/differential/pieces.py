"""The pieces of real models, and their near misses, as source text.

Each maps `x`, of the shape [batch, length, 8], to another such tensor. It may also read `keep`, a mask of the tokens,
and `ids`, their integers. `pick` makes each choice.
"""

from dataclasses import dataclass, field


@dataclass
class Piece:
    kind: str
    lines: str
    members: dict = field(default_factory=dict)
    is_precise: bool = False  # `--dtype` is to keep its products in float32, even where autocast would not.
    has_steps: bool = False  # A difference in the last digit can move a result by a whole step.
    has_halves: bool = False


def linear(rows=8, columns=8, bias=True):
    return f"nn.Linear({rows}, {columns}, {bias})"


def layers(pick):
    activation = pick(
        "F.relu(h)",
        "F.gelu(h)",
        "h * 0.5 * (1 + torch.erf(h / 2**0.5))",
        "h * 0.5 * (1 + torch.erf(h / 1.5))",
        "0.5 * h * (1 + torch.tanh(0.7978845608 * (h + 0.044715 * h**3)))",
        "h * torch.sigmoid(h)",
        "h / (1 + torch.exp(-h))",
        "h * torch.sigmoid(1.702 * h)",
        "h.clamp(-2, 2.3)",
    )
    return Piece(
        "layers",
        f"h = self.a(x)\nx = {pick('x + ', '')}self.b({activation})",
        {"a": linear(), "b": linear(bias=pick(True, False))},
    )


def attention(pick):
    heads = pick(
        "self.qkv(x).chunk(3, -1)",
        "self.qkv(x)[..., :8], x.roll(1, -1).tanh(), self.qkv(x.nan_to_num())[..., 16:]",
        "x.tanh(), (x.cos() * keep[..., None]) / keep[..., None], x.nan_to_num().sin()",
    )
    sees = pick(
        "keep[:, None, None]",
        "torch.ones(n, n, dtype=torch.bool).tril()",
        "keep[:, None, None] & (torch.arange(n) <= torch.arange(n)[:, None])",
        "torch.arange(n) < torch.arange(n)[:, None]",
    )
    fill = pick("-torch.inf", "LOWEST", "-1e9", "-1e4")
    scores = pick("q @ k.mT / 2", "(q * 0.5) @ k.mT", "torch.einsum('bhid,bhjd->bhij', q, k)")
    added = f"torch.where(sees, 0.0, {fill})"
    attended = pick(
        f"({scores}).masked_fill(~sees, {fill}).softmax(-1) @ v",
        f"torch.where(sees, {scores}, {fill}).softmax(-1) @ v",
        f"({scores} + {added}).softmax(-1) @ v",
        f"({scores}).softmax(-1) @ v",
        f"({scores} + self.distances[:n]).softmax(-1) @ v",
        f"(({scores}).tanh() + {added}).softmax(-1) @ v",
        f"torch.baddbmm({added}.expand(b, 2, n, n).flatten(0, 1), q.flatten(0, 1), k.flatten(0, 1).mT)"
        ".softmax(-1).view(b, 2, n, n) @ v",
        "F.scaled_dot_product_attention(q.nan_to_num(), k.nan_to_num(), v, sees)",
        f"F.scaled_dot_product_attention(q.nan_to_num(), k.nan_to_num(), v, {added})",
        "F.scaled_dot_product_attention(q.nan_to_num(), k.nan_to_num(), v, is_causal=True)",
        "F.scaled_dot_product_attention(q[:, :, -1:].nan_to_num(), k.nan_to_num(), v, is_causal=True).expand_as(v)",
    )
    lines = f"""b, n = x.shape[:2]
q, k, v = (each.unflatten(-1, (2, 4)).transpose(1, 2) for each in ({heads}))
sees = {sees}
x = {pick("x + ", "")}({attended}).transpose(1, 2).flatten(2)"""
    return Piece("attention", lines, {"qkv": linear(8, 24), "distances": "torch.arange(500.0, 509) * 0.7071"})


def half_attention(pick):
    attended = pick("(q.float() @ q.float().mT / 2).softmax(-1).half() @ v", "F.scaled_dot_product_attention(q, q, v)")
    lines = f"""q, v = (x.tanh() * {pick("1", "0.3 + 12", "200")})[:, None].half(), x.sin()[:, None].half()
x = ({attended})[:, 0].float()"""
    return Piece("half_attention", lines, is_precise="float()" in attended, has_steps="200" in lines, has_halves=True)


def norm(pick):
    rms, centred = "(h.pow(2).mean(-1, keepdim=True) + 1e-5)", "h = x - x.mean(-1, keepdim=True)\n"
    lines = pick(
        f"h = x\nx = h * {rms}.rsqrt() * self.gain",
        f"h = x[..., :1]\nx = h / {rms}.sqrt() * self.gain",
        f"{centred}x = h / {rms}.sqrt() * self.gain + self.gain.flip(0)",
        f"{centred}x = h * (x.var(-1, {pick(True, False)}, True) + 1e-5).rsqrt()",
        f"h = x.double()\nh = h - h.mean(-1, keepdim=True)\nx = (h / {rms}.sqrt()).float() * self.gain",
        f"h = x\nx = (h * {rms}.rsqrt()).bfloat16().float() * self.gain",
        f"{centred}x = ((h / {rms}.sqrt()).double() * self.gain.double() + self.gain.double()).float()",
        f"h = x.transpose(0, 1)\nx = (h * {rms}.rsqrt()).transpose(0, 1).reshape(-1).view_as(x)",
        "x = F.layer_norm(x, (8,), self.gain)",
        "x = F.rms_norm(x, (8,), self.gain)",
    )
    return Piece("norm", lines, {"gain": "nn.Parameter(torch.randn(8))"}, has_steps="bfloat16" in lines)


def batch_norm(pick):
    lines = pick(
        "x = self.norm(self.conv(x.mT)).mT",
        "x = self.norm(self.conv(x.mT).bfloat16().float()).mT",
        "x = self.norm((x.flatten(0, 1) @ self.w)).view_as(x)",
        "x = self.norm((self.w @ self.w).t()).sum(0) + x",
        "x = self.norm((x[..., None, :] * self.w).flatten(0, 2).matmul(self.w).view(-1, 8, 8)).mean(2).view_as(x)",
    )
    members = {
        "conv": "nn.Conv1d(8, 8, 3, padding=1)",
        "norm": "trained(nn.BatchNorm1d(8))",
        "w": "nn.Parameter(torch.randn(8, 8) / 3)",
    }
    return Piece("batch_norm", lines, members, has_steps="bfloat16" in lines)


def rotary(pick):
    angles = pick(
        "ids[..., None] * self.rates",
        "ids[..., None].float() @ self.rates[None]",
        "F.linear(ids[..., None] * 1.0, self.rates[:, None])",
        "torch.einsum('bn,r->bnr', ids * 1.0, self.rates)",
        "torch.einsum('bni,ir->bnr', ids[..., None] * 1.0, self.rates[None])",
        "F.conv1d(ids[:, None] * 1.0, self.rates[:, None, None]).mT",
        "self.table[ids]",
    )
    table = pick("torch.cat([a, a], -1)", "torch.cat([a, a * 2], -1)")
    lines = f"a = {angles}\na = {table}\nx = x * a.cos() + torch.cat([-x[..., 4:], x[..., :4]], -1) * a.sin()"
    return Piece(
        "rotary",
        lines,
        {"rates": "0.5 ** torch.arange(4.0)", "table": "torch.arange(4096)[:, None] * 0.6 ** torch.arange(4)"},
        is_precise=True,
    )


def cache(pick):
    write = pick(
        "self.cache[:b, :n] = x",
        "self.cache[:b, :n] += x",
        "self.cache.mul_(0.5)[:b].index_copy_(1, torch.arange(n), x)",
    )
    read = pick(
        "self.cache[:b].sum(1, keepdim=True) + x",
        "F.scaled_dot_product_attention(x.tanh(), self.cache[:b].tanh(), self.cache[:b], "
        "torch.arange(9) <= torch.arange(n)[:, None])",
    )
    return Piece("cache", f"b, n = x.shape[:2]\n{write}\nx = {read}", {"cache": "torch.zeros(9, 9, 8)"})


def statistics(pick):
    shape = pick("8", "1, 8", "1, 1, 8")
    members = {"mean": f"torch.rand({shape}) + 1013", "a": linear()}
    return Piece(
        "statistics",
        pick("x = (x.tanh() + 1013.5 - self.mean) * 2", "x = (self.a(x).tanh() + self.mean - 1013) * 3"),
        members,
    )


def wide_values(pick):
    lines = pick(
        "t = 1.7e9 + x.tanh().double() * 9\nx = self.a((t - 1.7e9).float())",
        "h = self.a(x).new_zeros(x.shape)\nh[..., 0] = ids * 8 + 1\nx = x.tanh() + h % 2",
        "h = self.words(ids % 9) + self.a(x.tanh())\nx = (h + 40000 + 40000) / 80000 + h",
        "x = x + ((ids + 2**56).sum(1, keepdim=True) % 7 + (ids << 3) % 5)[..., None]",
        "x = x + (torch.arange(0, 1, 0.01) * 100).long()[15:31:2] % 3",
    )
    return Piece("wide_values", lines, {"a": linear(), "words": "nn.Embedding(9, 8)"})


def kept_product(pick):
    lines = pick(
        "with torch.autocast('cpu', enabled=False):\n    x = (x.tanh() * 1e5 @ self.w) / 1e5",
        "x = (x.tanh() * 1e-4) @ self.large",
        "x = (x.tanh() * 900) @ self.bytes.to(x.dtype) * 1e-5",
        "h = (x.tanh() * 300).bfloat16()\nx = h.float() @ (self.w * 300).bfloat16().float() / 9e4",
        "x = (x.tanh() * 1e5).float() @ self.w.float() / 1e5",
    )
    members = {
        "w": "nn.Parameter(torch.randn(8, 8))",
        "large": "nn.Parameter(torch.randn(8, 8) * 1e5)",
        "bytes": "torch.randint(-127, 127, (8, 8), dtype=torch.int8)",
    }
    return Piece("kept_product", lines, members, is_precise=True, has_steps="bfloat16" in lines)


def autocast(pick):
    inside = pick("self.a(x.tanh())", "F.gelu(self.a(x.tanh())) * 2")
    lines = f"with torch.autocast('cpu', torch.float16):\n    h = {inside}\nx = x + h"
    return Piece("autocast", lines, {"a": linear()}, has_halves=True)


def quantizer(pick):
    lines = pick(
        "x = fake(fake(x, 0.5), 0.05)",
        "x = fake(self.a(fake(x, 0.05)), 0.05)",
        "x = fake(F.linear(fake(x, 0.05), fake(self.a.weight, 0.003), self.a.bias), 0.05)",
        "x = fake(fake(x, 0.1).mT.flatten(1).relu(), 0.1).unflatten(1, (8, -1)).mT",
        "x = fake(fake(x, 0.1) + fake(x.flip(-1), 0.03), 0.07)",
        "x = x * (x.half().float() - x + 1)",
    )
    return Piece("quantizer", lines, {"a": linear()}, has_steps=True)


def views(pick):
    lines = pick(
        "x = x.clone()\nx[..., :4] *= 2\nx.mT[:, 1] += 1",
        "h = self.a(x)\nx = h.transpose(0, 1).contiguous().add_(1).transpose(0, 1) + h",
        "h = self.a(x)\nh.view(-1, 8)[:, ::2].relu_()\nx = h",
        "x = x - x[:, :1]",
        "x = torch.cat([x[:, :1], x[:, :-1]], 1)",
        "x = x + x[:, :2].mean(1, keepdim=True)",
        "x = x + x.sum(1, keepdim=True).squeeze().sum(0)",
        "x = torch.ones(1, 1, 1, 1) / (x[0, 0].cos() + 2) * x\nx = x.sum(0)",
        "x = x.double().relu().clamp(max=6).float()",
        "x = torch.where(keep[..., None], x, x.cumsum(1))",
    )
    return Piece("views", lines, {"a": linear()})


def branch(pick):
    lines = pick(
        f"x = x * (2 if x.shape[1] > {pick(2, 3, 4)} else -1)",
        "x = x if x.shape[1] % 2 else -x",
        "x = x + int(x.shape[1] * 0.7)",
        "x = x.flip(1) if x.shape[0] == x.shape[1] else x",
        "x = torch.cond(x.shape[1] > 3, self.a, torch.neg, (x.contiguous(),))",
        "x = torch.cond(self.flag.sum() > 0, self.a, torch.neg, (x.contiguous(),))",
        "x = torch.cond(keep.all(), torch.sin, self.a, (x.contiguous(),))",
        "count = keep.sum().item()\ntorch._check(count > 2)\nx = x * 2 if count > 2 else x",
    )
    return Piece("branch", lines, {"a": linear(), "flag": "torch.ones(1)"})


PIECES = [
    *[attention, norm] * 2,
    *(layers, half_attention, batch_norm, rotary, cache, statistics, wide_values, kept_product),
    *(autocast, quantizer, views, branch),
]
