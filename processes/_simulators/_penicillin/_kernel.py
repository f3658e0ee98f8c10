"""The fermenter's equations, its two control loops, and their integration. Time is in hours.

Several relations are empirical and not dimensionally consistent. They are kept as in the published
simulator, oddities included, because the published batches depend on them. All compiled code is in
this one file, since numba's cache does not notice a change in another.
"""

import math
from collections.abc import Callable
from typing import Any

import numba

from .._process import Array

inner = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def compiled(function: Callable[..., bool]) -> Any:
    """Compile a function of five tables at once, so that a cache that fails does so here."""
    signature = (numba.float64[:, ::1],) * 5
    try:
        return numba.njit(signature, nogil=True, error_model="numpy", cache=True)(function)
    except Exception:  # no folder can be written, the disk is full, or a cached file is damaged
        return numba.njit(signature, nogil=True, error_model="numpy")(function)


# Growing, non-growing, degenerated and autolysed biomass, substrate, penicillin and dissolved CO2
# (g/L); the integral of biomass; volume (L); oxygen, precursor and nitrogen (mg/L); CO2 in the
# off-gas (%); hydrogen ions (mol/L); temperature (K); viscosity (cP); 11 classes of vacuoles.
A0, A1, A3, A4, S, P, C_C, G, V, C_O, C_A, C_N, Y, H, T, ETA, N0 = range(17)
N_STATES = N0 + 11
ACID, BASE, COOLING, HEATING = range(4)

INTERVAL = 0.2
TOLERANCE = 1e-6
MAX_STEPS = 100_000  # in one interval

R = 8.314
AREA = math.pi * 2.1**2
HOLD_UP = 0.1
SPEED, IMPELLER = 100 / 60, 1.7
C_W, C_F = 4.18, 5.9
K_V, MU_A = 0.05, 3.5e-3
RHO_C, RHO_D = 0.35, 0.18
R_0, DR, SWELLING, DISPERSION = 1.5e-4, 7.5e-5, 3.22e-5, 2.66e-11
B_0 = math.pi / 6 * (R_0 + 1e-4) ** 3
B_9 = math.pi / 6 * (2 * R_0 + 18 * DR) ** 3


@inner
def _switch(u: float) -> float:
    """(1 + tanh u) / 2, which is 1 to the last bit for a large u."""
    return 1.0 if u > 20 else 1 / (1 + math.exp(-2 * u))


@inner
def _environment(x: Array, saturation: float) -> tuple[float, float, float]:
    """The factors on growth and on production, and the hydrolysis constant."""
    f_ph = 1 / (1 + x[H] / 1e-5 + 2.5e-8 / x[H])
    f_t = 450 * math.exp(-14880 / (R * x[T])) - 2.5e29 * math.exp(-173250 / (R * x[T]))
    growth = f_ph * f_t * _switch(x[C_O] - 0.1 * saturation) * _switch(x[C_N] - 150)
    growth *= _switch(2400 - x[C_A]) * _switch(7570 - 1000 * x[C_C])
    offset = (x[S] - 0.002) / 0.0015
    production = 2.5 / math.sqrt(2 * math.pi) * math.exp(-offset * offset / 2)
    production *= _switch(x[C_O] - 0.3 * saturation) * _switch(x[C_A] - 200)
    ph = -math.log10(x[H])
    ln_k_h = -64.29 + ph * (0.128 * ph - 1.825) + x[T] * (0.3649 - 4.9496e-4 * x[T])
    return growth, production, math.exp(ln_k_h)


@inner
def _vacuoles(x: Array, dx: Array) -> float:
    """Fill in the vacuoles' derivatives, and return the productive biomass."""
    volume = B_0 * x[N0]
    for j in range(1, 10):
        radius = R_0 + (j - 1) * DR
        below, here, above = x[N0 + j - 1], x[N0 + j], x[N0 + j + 1]
        volume += 4 * math.pi / 3 * DR * radius * radius * radius * here
        dx[N0 + j] = SWELLING / (2 * DR) * (below - above)
        dx[N0 + j] += DISPERSION / (DR * DR) * (above - 2 * here + below)
    productive = (x[A1] - RHO_C * volume) / 2
    dx[N0] = 1.71e-4 * productive / (RHO_C * B_0 * (K_V + x[S])) - SWELLING * x[N0]
    dx[N0 + 10] = SWELLING / (2 * DR) * dx[N0 + 9] - MU_A * x[N0 + 10]
    return productive


@inner
def _aeration(x: Array, rho: float, f_g: float, p: float, f_oil: float) -> tuple[float, ...]:
    """The log-mean pressure, the power, and kLa before its scale."""
    v_m, gas = x[V] / 1000, f_g / 60
    height = (1 - HOLD_UP) * v_m / AREA
    head = 9.81e-5 * rho * height
    log_ratio = math.log(1 + head / (1 + p))
    velocity = gas / AREA
    ungassed = 3 * 5 * rho * SPEED**3.0 * IMPELLER**5.0
    power = 0.000706 * (ungassed * ungassed * SPEED * IMPELLER**3.0 / gas**0.56) ** 0.45
    power += velocity * R * x[T] * v_m * log_ratio / (22.4 * height)
    viscosity = x[ETA] if x[ETA] > 4 else 1.0
    transfer = (100 * velocity / viscosity) ** 0.38 * (power / v_m) ** 0.34
    return head / log_ratio, power, transfer * (1 - math.sqrt(math.sqrt(f_oil / x[V])))


@inner
def _coil(flow: float, rho: float) -> float:
    """The heat that a coil takes per kelvin."""
    a_j, beta = 2451.8, 2.88
    lifted = flow**beta
    return a_j * lifted * flow / (flow + 500 * a_j * rho * C_F * lifted / 1000**beta)


@inner
def _derivative(t: float, x: Array, dx: Array, feeds: Array, conditions: Array, u: Array) -> None:
    f_paa, f_g, p, f_s, f_w, f_oil, f_d = feeds
    mu_p, mu_x, c_s, c_oil, c_ab, c_a, t_c, y_o, c_na, alpha = conditions
    f_a, f_b, f_c, f_h = u

    # Vessel
    total = x[A0] + x[A1] + x[A3] + x[A4]
    rho, v_m = 1100 + total + x[P], x[V] / 1000
    p_m, power, transfer = _aeration(x, rho, f_g, p, f_oil)
    saturation = p_m * y_o / 0.0251
    f_e = 5.24e-4 * x[V] * (math.exp(2.5 * (x[T] - 273) / 100) - 1)
    dilution = (f_s + f_paa + f_w + f_a + f_b - f_e) / x[V]
    dx[V] = dilution * x[V] - 1000 * f_d / rho

    # Biomass, product and substrate
    growth, production, k_h = _environment(x, saturation)
    productive = _vacuoles(x, dx)
    k_d = max(0.09, 0.75 - 0.006 * x[G] / total)
    r_b = 0.4 * mu_x * growth * x[A1] * x[S] / (0.05 + x[S])
    r_e = mu_x * growth * x[A0] * x[S] / (0.009 + x[S])
    r_diff = 5.36e-3 * x[A0] / (k_d + x[S])
    r_deg = B_9 * RHO_D * SWELLING * x[N0 + 9]
    r_a, r_p, r_h = MU_A * x[A3], mu_p * production * productive, k_h * x[P]
    r_m = x[A0] / (k_d + x[S]) + productive * x[S] / (K_V + x[S])
    r_sum = r_b + r_e + r_diff + r_a
    dx[A0] = r_b - r_diff - dilution * x[A0]
    dx[A1] = r_e - r_b + r_diff - r_deg - dilution * x[A1]
    dx[A3] = r_deg - r_a - dilution * x[A3]
    dx[A4] = r_a - dilution * x[A4]
    dx[G] = total
    dx[P] = r_p - r_h - dilution * x[P]
    consumed = 1.85 * (r_b + r_e) + 0.9 * r_p + 0.029 * r_m
    dx[S] = (c_s * f_s + c_oil * f_oil) / x[V] - consumed - dilution * x[S]
    d_total = r_e - dilution * total

    # Precursor and nitrogen
    consumed = 187.5 * dx[P] + 45 * d_total + 1.05 * x[P]
    dx[C_A] = c_a * f_paa / x[V] - consumed - dilution * x[C_A]
    consumed = 10 * r_sum + 80 * dx[P] + 0.03 * total
    dx[C_N] = (c_na * f_paa + 20_000 * f_oil) / x[V] - consumed - dilution * x[C_N]

    # Viscosity and gases
    damping = (1 + math.exp(-0.001 * (t - 1))) * (1 + math.exp(-0.0001 * (t - 250)))
    dx[ETA] = 3 * x[A0] ** (1 / 3) / damping - 0.005 * f_w
    kla, uptake = alpha * transfer, 650 * d_total + 160 * dx[P]
    dx[C_O] = kla * (saturation - x[C_O]) - uptake - 17.5 * total - dilution * x[C_O]
    released = 22.4 * 0.1353 * (x[A0] + x[A1]) * x[V]
    dx[Y] = (44_000 * f_g * (0.033 - x[Y]) + released) / (28_970 * HOLD_UP * v_m)
    henry = math.exp(11.25 - 395.9 / (x[T] - 175.9)) / 4400
    dx[C_C] = 0.89 * kla * (p_m * x[Y] / henry - x[C_C]) - dilution * x[C_C]

    # pH. The 0.01 h belongs to the model, and is not the integrator's step.
    mixed = (x[H] * x[V] + 0.01 * c_ab * (f_a - f_b)) / (x[V] + 0.01 * (f_a + f_b))
    protons = 3.25e-7 * (r_sum + r_p - r_h + 0.0025 * total)
    protons += 2.5e-11 * (f_s + f_oil + f_w + f_a + f_b - f_d)
    dx[H] = protons + (mixed + math.sqrt(mixed * mixed + 4e-14)) / 2 - x[H]

    # Temperature
    heat = ((1 + 0.00054 * c_s) * C_F * f_s + C_W * f_w) * (288 - x[T])
    heat += max(0.0, 25 * v_m * uptake) + power - f_e * (rho * C_W / 1000 + 2430.7)
    heat -= _coil(f_c, rho) * (x[T] - t_c) + _coil(f_h, rho) * (x[T] - 333) + 3780 * (x[T] - 290)
    dx[T] = heat / (v_m * rho * C_W)


@inner
def _advance(
    t: float, x: Array, feeds: Array, conditions: Array, u: Array, h: float, work: Array
) -> float:
    """Move x over one interval, and return the step to try next, or 0 on failure.

    This is the Bogacki-Shampine 3(2) pair. The stiffness changes with the state, and a fixed step
    that is too long gives finite but wrong values; here the error estimate shortens it.
    """
    k1, k2, k3, k4, trial = work[0], work[1], work[2], work[3], work[4]
    left = INTERVAL
    _derivative(t, x, k1, feeds, conditions, u)
    for _ in range(MAX_STEPS):
        step = min(h, left)
        for i in range(N_STATES):
            trial[i] = x[i] + step / 2 * k1[i]
        _derivative(t + step / 2, trial, k2, feeds, conditions, u)
        for i in range(N_STATES):
            trial[i] = x[i] + step * 0.75 * k2[i]
        _derivative(t + step * 0.75, trial, k3, feeds, conditions, u)
        for i in range(N_STATES):
            trial[i] = x[i] + step / 9 * (2 * k1[i] + 3 * k2[i] + 4 * k3[i])
        _derivative(t + step, trial, k4, feeds, conditions, u)
        error = 1e-12
        for i in range(N0):  # The vacuoles are far slower than the rest.
            miss = step / 72 * (-5 * k1[i] + 6 * k2[i] + 8 * k3[i] - 9 * k4[i])
            miss /= TOLERANCE * (abs(x[i]) + (1e-7 if i == H else 1e-2))
            error += miss * miss
        if error <= 1:
            for i in range(N_STATES):
                x[i], k1[i] = trial[i], k4[i]
            t, left = t + step, left - step
            if left == 0:
                return h
        h = step * (min(3.0, 0.9 * error ** (-1 / 6)) if error < 1e4 else 0.2)  # NaN shortens too
    return 0.0


@inner
def _pid(
    error: float, change: float, curve: float, gain: float, t_i: float, t_d: float, last: float
) -> float:
    """The flow after one increment, never negative."""
    return max(0.0, last + gain * (change + INTERVAL * error / t_i - t_d * curve / INTERVAL))


@inner
def _control(states: Array, k: int, last: Array, u: Array) -> None:
    """Set the flows of interval k. The first state counts in no difference."""
    now, before, earlier = states[k], states[max(k - 1, min(k, 1))], states[max(k - 2, min(k, 1))]
    m0, m1, m2 = -math.log10(now[H]), -math.log10(before[H]), -math.log10(earlier[H])
    # As published, the previous error omits the set point.
    error, change, curve = 6.5 - m0, m1 - m0 + (6.5 if k >= 2 else 0.0), m0 - 2 * m1 + m2
    if error >= -0.05:
        u[BASE] = min(225.0, _pid(error, change, curve, 0.08, 4e-5, 8.0, last[BASE]))
    else:
        u[BASE] = 0.5 * last[BASE]
        u[ACID] = min(225.0, _pid(error, change, curve, 0.08, 12.5, 0.125, last[ACID]))

    error, change, curve = 298 - now[T], before[T] - now[T], now[T] - 2 * before[T] + earlier[T]
    if error <= 0.05:
        cooling = _pid(error, change, curve, -300.0, 1.6, 0.005, last[COOLING])
        heating = 0.1 * last[HEATING]
    else:  # As published, heating starts from the last cooling flow.
        cooling = 0.3 * last[COOLING]
        heating = _pid(error, change, curve, 50.0, 0.05, 1.0, last[COOLING])
    u[COOLING], u[HEATING] = min(1500.0, max(1e-4, cooling)), min(1500.0, max(1e-4, heating))


@compiled
def run(states: Array, flows: Array, feeds: Array, conditions: Array, work: Array) -> bool:
    """Fill in ``states`` after the first, and ``flows``, which start at zero. False on failure."""
    h = 1e-3
    for k in range(len(feeds)):
        _control(states, k, flows[max(k - 1, 0)], flows[k])
        x = states[k + 1]
        for i in range(N_STATES):
            x[i] = states[k, i]
        h = _advance(k * INTERVAL, x, feeds[k], conditions[k], flows[k], h, work)
        if h == 0:
            return False
        for i in (S, P, C_O, C_A, C_N, ETA):
            if x[i] <= 0:
                x[i] = 0.001
    return True
