//! Which containers of one node must go for an ask to fit there.

use std::cmp::Reverse;

use super::entitlement::{Basis, Entitlements, Loss};
use super::round::Claim;
use crate::core::{AskIndex, Core, Need, Node, NodeIndex};
use crate::model::{AppIndex, ContainerId, ContainerIndex, Resources};

/// Whether the ask could run on the node if that were empty.
pub(super) fn could_run_on(core: &Core, ask: AskIndex, index: NodeIndex) -> bool {
    let is_large_enough =
        |node: &Node| !node.is_draining() && core.requests()[ask].size.fits_in(&node.size);
    core.nodes().get(index).is_some_and(is_large_enough) && core.allows(ask, index)
}

/// A quick test of whether the node lacks a type that the claim does not entitle the ask to.
pub(super) fn is_beyond(core: &Core, Claim { ask, basis }: Claim, index: NodeIndex) -> bool {
    let node = &core.nodes()[index];
    let lacked = core.requests()[ask].size.less(&node.free());
    node.holds == 0
        && lacked.amounts().any(|(kind, _)| !basis.types().contains(kind))
        && core.stopping().on(index).next().is_none()
}

/// The containers to kill, none of them needless, of `candidates`, which come newest first. It may
/// be none at all, where the kills that are planned on the node leave enough over. Also gives
/// the claim's basis on this node.
pub(super) fn choose(
    core: &Core,
    entitlements: &mut Entitlements,
    claim @ Claim { ask, mut basis }: Claim,
    node: NodeIndex,
    candidates: Vec<ContainerIndex>,
) -> Option<(Vec<ContainerIndex>, Basis)> {
    let taker = &core.requests()[ask];
    let needs = core.needs(ask, node, &taker.size, None);
    let has_devices =
        |leaving: &[ContainerIndex]| devices_will_fit(core, node, Some(ask), leaving, None);
    if needs.is_empty() && has_devices(&[]) {
        let is_booked = core.gangs().kept_on(node).is_some();
        return (is_booked || core.holds().victims_on(node).next().is_some())
            .then_some((Vec::new(), basis));
    }
    let missing = needs.iter().flat_map(|need| need.missing.amounts()).map(|(kind, _)| kind);
    let gpus = core.cx().config().gpu_type.filter(|_| !has_devices(&[]));
    basis = basis.narrowed_to(missing.chain(gpus).collect())?;
    // Another user's loss can lower the taker's limit, and the room would go back to that user.
    let is_admitted =
        |losses: &[Loss<'_>]| !basis.is_within_leaf() || core.user_has_room_after(ask, losses);
    let suffice = |chosen: &[ContainerIndex], losses: &[Loss<'_>]| {
        needs.iter().all(|need| left_of(core, need, losses).is_zero())
            && has_devices(chosen)
            && is_admitted(losses)
    };
    let (mut chosen, mut losses) = (Vec::new(), Vec::new());
    for container in in_order(core, claim, node, candidates) {
        let victim = core.ask_of(container);
        let helps = |need: &Need| {
            let left = left_of(core, need, &losses);
            core.cx().is_within(victim.app, need.within) && left.less(&victim.size) != left
        };
        let frees_a_device = victim.has_gpus && !has_devices(&chosen);
        let is_own = core.cx().home_of(victim.app) == core.cx().home_of(taker.app);
        let eases_limit = is_own && !is_admitted(&losses);
        if !frees_a_device && !eases_limit && !needs.iter().any(helps) {
            continue;
        }
        losses.push((victim.app, &victim.size));
        if !entitlements.can_spare(
            core,
            (taker.app, basis),
            (victim.app, &victim.size),
            victim.is_borrowed(),
            &losses,
        ) || (basis == Basis::ParentShare
            && !entitlements.parents_can_spare(core, taker.app, &losses))
        {
            losses.pop();
            continue;
        }
        chosen.push(container);
        if suffice(&chosen, &losses) {
            // A later, larger victim can make an earlier one needless.
            for at in (0..chosen.len()).rev() {
                let (container, loss) = (chosen.remove(at), losses.remove(at));
                if !suffice(&chosen, &losses) {
                    chosen.insert(at, container);
                    losses.insert(at, loss);
                }
            }
            return Some((chosen, basis));
        }
    }
    None
}

fn left_of(core: &Core, need: &Need, losses: &[Loss<'_>]) -> Resources {
    let relevant = losses.iter().filter(|(app, _)| core.cx().is_within(*app, need.within));
    relevant.fold(need.missing.clone(), |left, (_, size)| left.less(size))
}

/// Those that could go: the borrowed first and masters last. Between those, the app that its leaf would serve
/// last, the least urgent ask, and the newest container. For an ask with GPUs they go device by
/// device, since room on two is no use to it.
fn in_order(
    core: &Core,
    Claim { ask, basis }: Claim,
    node: NodeIndex,
    mut containers: Vec<ContainerIndex>,
) -> Vec<ContainerIndex> {
    let cx = core.cx();
    containers.retain(|&container| {
        let local = core.ask_of(container);
        let is_spared = local.is_master()
            && (basis.is_within_leaf()
                || (basis.is_capacity()
                    && !local.is_borrowed()
                    && has_few_masters(core, local.app))
                || cx.queue(cx.leaf_of(local.app)).settings.preemption.spares_masters());
        !is_spared && core.holds().victims_on(node).all(|it| it.container.id.slot() != container)
    });
    // Less for a container on a device that is nearer to idle. Those with no device come last.
    let device_rank = |container| {
        let device =
            core.gpus_of(container).indices().next().zip(core.nodes()[node].devices.as_deref());
        device.map_or((u64::MAX, 0), |(index, devices)| (devices.used_on(index), index))
    };
    containers.sort_by_cached_key(|&container| {
        let local = core.ask_of(container);
        (
            local.is_master(),
            !local.is_borrowed(),
            basis.is_within_leaf().then(|| core.order().priority_of(local.app)),
            core.requests()[ask].has_gpus.then(|| device_rank(container)),
            (!basis.is_fair()).then(|| Reverse(core.order().rank_of(local.app))),
            Reverse(local.priority),
        )
    });
    containers
}

/// As in YARN, a capacity leaf keeps the masters that its guarantee allows. Otherwise a whole app would
/// die because its leaf can spare a small master and no worker.
fn has_few_masters(core: &Core, app: AppIndex) -> bool {
    let (cx, leaf) = (core.cx(), core.cx().leaf_of(app));
    let (measure, queue) = (cx.measure(leaf), cx.queue(leaf));
    let allowed = measure
        .times(&cx.allotment(leaf).min, queue.settings.max_am_share.flatten().unwrap_or(1.0));
    measure
        .compare(&cx.registry().am_used(queue.slot, cx.partitions().of_queue(leaf)), &allowed)
        .is_le()
}

/// Whether the node's devices will have room for every preemption there, and for the ask `more`,
/// once the victims have gone: those that must stop, those that are warned but `spared`, and
/// `leaving`.
pub(super) fn devices_will_fit(
    core: &Core,
    node: NodeIndex,
    more: Option<AskIndex>,
    leaving: &[ContainerIndex],
    spared: Option<ContainerId>,
) -> bool {
    let Some(mut devices) = core.nodes()[node].devices.as_deref().cloned() else { return true };
    let config = core.cx().config();
    let warned =
        core.holds().victims_on(node).map(|it| it.container.id).filter(|&id| Some(id) != spared);
    for container in
        warned.filter_map(|id| core.containers().find(id)).chain(leaving.iter().copied())
    {
        devices.give_back(core.gpus_of(container), config.gpu_in(&core.ask_of(container).size));
    }
    for stop in core.stopping().on(node) {
        devices.give_back(stop.container.gpus, config.gpu_in(&stop.room));
    }
    let asks =
        core.holds().each_on(node).filter(|hold| !hold.is_reservation()).map(|hold| hold.ask);
    let mut amounts = asks.chain(more).map(|ask| config.gpu_in(&core.requests()[ask].size));
    amounts.all(|amount| {
        amount == 0 || devices.tightest(amount).map(|set| devices.take(set, amount)).is_some()
    })
}
